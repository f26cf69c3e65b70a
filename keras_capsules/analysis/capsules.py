"""What child capsules and their routing do: the measurements of "Reducing the dilution".

Each function takes a model whose layers are named as the catalogue's are, and raw pixels,
`(images, height, width, channels)`; or a `Run`, and whatever its `predict` takes.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_capsules import ops
from keras_capsules.analysis.running import in_batches, outputs_of, takes_a_run
from keras_capsules.layers import DepthwiseCapsule, PrimaryCapsule, PrimaryPoses
from keras_capsules.models.views import find_layer, view

CHILDREN = "child_capsules"


class Influence(NamedTuple):
    """Both are `(images, children)`."""

    length: np.ndarray
    influence: np.ndarray


@takes_a_run
def layer_outputs(model: keras.Model, images: np.ndarray, *names: str) -> list[np.ndarray]:
    """Run a model, and read the outputs of some of its layers.

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.
        *names: The layers' names, such as `"child_capsules"` and `"class_capsules"`.

    Returns:
        A list with an array for each name.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> [each.shape for each in kc.analysis.layer_outputs(model, images, "class_capsules")]
    [(2, 10, 16)]
    """
    tapped = view(model, names)
    outputs = in_batches(outputs_of(tapped, len(images)), images)
    return [outputs[name] for name in names]


@takes_a_run
def child_lengths(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Measure each child capsule's activation, which is its length unless it has its own.

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The activations, `(images, children)`.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> kc.analysis.child_lengths(model, images).shape
    (2, 1152)
    """
    return _measured(model, images, model.get_layer(CHILDREN).output, _activations)


@takes_a_run
def ordered_activations(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Sort the children's lengths from longest to shortest, to see how many matter (Fig. 6).

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The length at each rank, averaged over the images, `(children,)`.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> lengths = kc.analysis.ordered_activations(model, images)
    >>> lengths.shape, bool(lengths[0] > lengths[-1])
    ((1152,), True)
    """
    return _ordered_mean(child_lengths(model, images))


def child_grid(model: keras.Model) -> tuple[int, int] | None:
    """The rows and columns of the children's positions, if they have any."""
    for layer in model.layers if find_layer(model, CHILDREN) else ():
        if isinstance(layer, PrimaryCapsule | PrimaryPoses | DepthwiseCapsule):
            grid = layer.grid(layer.input.shape)
            return (grid[0], grid[1]) if len(grid) == 2 and grid != (1, 1) else None
    return None


@takes_a_run
def activation_maps(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Find where in each image the child capsules are long (Fig. 1, 2).

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The mean length of the children at each position, `(images, rows, columns)`.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> kc.analysis.activation_maps(model, images).shape
    (2, 3, 3)
    """
    if (grid := child_grid(model)) is None:
        raise ValueError("This model's child capsules do not lie on a grid.")
    return child_lengths(model, images).reshape(len(images), *grid, -1).mean(axis=-1)


def routing_layer(model: keras.Model) -> keras.Layer | None:
    """The last layer that has `votes` and `couplings`, if there is one."""
    found = (each for each in reversed(model.layers) if hasattr(each, "votes"))
    return next((each for each in found if hasattr(each, "couplings")), None)


@takes_a_run
def couplings(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Read how each child shares itself among the parents in the last routing layer.

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The final couplings, `(images, children, parents)`.

    >>> model = kc.create_model("capsnet", (28, 28, 1), 10, num_types=1)  # untrained here
    >>> kc.analysis.couplings(model, kc.load_data().test.images[:2]).shape
    (2, 36, 10)
    """
    routing = _required_routing(model)
    return _measured(model, images, routing.input, routing.couplings)


@takes_a_run
def ordered_couplings(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Sort the children by their largest coupling, to see how decided they are (Fig. 3).

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The coupling at each rank, averaged over the images, `(children,)`.

    >>> model = kc.create_model("capsnet", (28, 28, 1), 10, num_types=1)  # untrained here
    >>> kc.analysis.ordered_couplings(model, kc.load_data().test.images[:2]).shape
    (36,)
    """
    return _ordered_mean(couplings(model, images).max(axis=-1))


@takes_a_run
def influence(model: keras.Model, images: np.ndarray) -> Influence:
    """Measure each child's length, and the summed lengths of its weighted votes (Eq. 7 to 10).

    The paper's central claim is that the second is proportional to the first (Eq. 13).

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        A named tuple of `length` and `influence`, each `(images, children)`.

    >>> model = kc.create_model("capsnet", (28, 28, 1), 10, num_types=1)  # untrained here
    >>> length, influence = kc.analysis.influence(model, kc.load_data().test.images[:2])
    >>> length.shape, influence.shape
    ((2, 36), (2, 36))
    """
    routing = _required_routing(model)

    def total(batch: Any) -> Any:
        weighted = keras.ops.abs(routing.couplings(batch)) * ops.length(routing.votes(batch))
        return keras.ops.sum(weighted, axis=-1)

    return Influence(
        *_measured(model, images, routing.input, lambda x: (_activations(x), total(x)))
    )


def activation_curves(
    lengths: np.ndarray, activations: Mapping[str, Callable] | None = None
) -> dict[str, np.ndarray]:
    """Find the length that each activation gives a capsule of each length (Fig. 4).

    Args:
        lengths: The lengths that go in, `(points,)`.
        activations: Functions from capsules to capsules, by name. By default they are squash,
            CI-squash and the power activation, with the paper's settings.

    Returns:
        The lengths that come out, `(points,)`, for each name.

    >>> print(kc.analysis.activation_curves(np.array([1.0, 3.0]))["squash"].round(2))
    [0.5 0.9]
    """
    activations = activations or {
        "squash": ops.squash,
        "CI-squash, bar 6.5": ops.ci_squash,
        "power, n = 6": ops.power_activation,
    }
    capsules = keras.ops.convert_to_tensor(np.reshape(lengths, (1, -1, 1)), "float32")
    return {
        name: keras.ops.convert_to_numpy(ops.length(activation(capsules)))[0]
        for name, activation in activations.items()
    }


def _required_routing(model: keras.Model) -> Any:
    if (routing := routing_layer(model)) is None:
        raise ValueError("This model has no routing layer with `votes` and `couplings`.")
    return routing


def _measured(model: keras.Model, images: np.ndarray, children: Any, measure: Callable) -> Any:
    """A function of the capsules at one place in the model's graph."""
    tapped = outputs_of(keras.Model(model.input, children), len(images))
    return in_batches(lambda batch: measure(tapped(batch)), images)


def _activations(children: Any) -> Any:
    if isinstance(children, list | tuple):
        return keras.ops.reshape(children[1], (len(children[1]), -1))
    return ops.length(children)


def _ordered_mean(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=1)[:, ::-1].mean(axis=0)
