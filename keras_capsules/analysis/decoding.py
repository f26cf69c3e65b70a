"""What a decoder draws from the class capsules. Drawings have pixels from 0 to 255."""

import keras
import numpy as np

from keras_capsules.analysis.capsules import layer_outputs
from keras_capsules.analysis.running import in_batches, takes_a_run
from keras_capsules.models.views import OUTPUT
from keras_capsules.tasks.targets import answers

SWEEP = np.linspace(-0.25, 0.25, 11)


@takes_a_run
def reconstructions(model: keras.Model, decoder: keras.Model, images: np.ndarray) -> np.ndarray:
    """Draw each image from the capsule of its predicted class.

    Args:
        model: A catalogue model, or a `Run`.
        decoder: The decoder that was trained with the model, such as a run's `decoder`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The drawings, `(images, height, width, channels)`, with pixels from 0 to 255.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> decoder = kc.ReconstructionDecoder((10, 16), (28, 28, 1), units=[32])  # untrained here
    >>> kc.analysis.reconstructions(model, decoder, images).shape
    (2, 28, 28, 1)
    """
    capsules, chosen = _predicted_capsules(model, images)
    return _draw(decoder, capsules * chosen)


@takes_a_run
def dimension_sweep(
    model: keras.Model, decoder: keras.Model, image: np.ndarray, offsets: np.ndarray = SWEEP
) -> np.ndarray:
    """Show what each dimension of a class capsule stands for, by changing it and drawing it.

    Args:
        model: A catalogue model, or a `Run`.
        decoder: The decoder that was trained with the model, such as a run's `decoder`.
        image: One image, `(height, width, channels)`, or one that a run's `predict` takes.
        offsets: Each is added in turn to each dimension of the predicted class's capsule. By
            default there are 11, from -0.25 to 0.25.

    Returns:
        The drawings, `(dim, offsets, height, width, channels)`.

    >>> model, image = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[0]
    >>> decoder = kc.ReconstructionDecoder((10, 16), (28, 28, 1), units=[32])  # untrained here
    >>> kc.analysis.dimension_sweep(model, decoder, image).shape
    (16, 11, 28, 28, 1)
    """
    capsules, chosen = _predicted_capsules(model, image[None])
    dim = capsules.shape[-1]
    changes = np.einsum("de,o->doe", np.eye(dim), offsets).reshape(-1, 1, dim)
    drawn = _draw(decoder, (capsules + changes) * chosen)
    return drawn.reshape(dim, len(offsets), *drawn.shape[1:])


def _predicted_capsules(model: keras.Model, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class capsules, and a mask that keeps the predicted one."""
    capsules, scores = layer_outputs(model, images, "class_capsules", OUTPUT)
    return capsules, answers(scores, multi_label=False)[..., None]


def _draw(decoder: keras.Model, masked: np.ndarray) -> np.ndarray:
    return 255 * in_batches(decoder, masked.reshape(len(masked), -1))
