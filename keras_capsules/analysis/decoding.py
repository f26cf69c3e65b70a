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
    """Each image, drawn from the capsule of its predicted class."""
    capsules, chosen = _predicted_capsules(model, images)
    return _draw(decoder, capsules * chosen)


@takes_a_run
def dimension_sweep(
    model: keras.Model, decoder: keras.Model, image: np.ndarray, offsets: np.ndarray = SWEEP
) -> np.ndarray:
    """Drawings of one image, `(dim, offsets, height, width, channels)`, with each offset added to
    each dimension of its predicted class's capsule."""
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
