"""The model of "Matrix capsules with EM routing", by default in its small form."""

import keras
from keras import layers

from keras_capsules._types import Tensor
from keras_capsules.layers import PrimaryPoses
from keras_capsules.layers.routers import EMRouter, Router, new_router
from keras_capsules.models.blocks import NORB_CROP, require_side, smallest_side, truncated_normal
from keras_capsules.models.heads.poses import matrix_capsules

PRESETS: dict[str, dict] = {"mnist": {}, "smallnorb": NORB_CROP | {"standardize": True}}


def em_capsnet(
    x: Tensor,
    num_classes: int,
    filters: int = 64,
    num_types: tuple[int, int, int] = (8, 16, 16),
    iterations: int = 3,
    sharpness: float = 0.01,
    spreads: tuple[float, float, float] = (0.3, 0.3, 0.01),
    routing: str | Router = "em",
) -> Tensor:
    """A convolution, primary poses, two capsule convolutions and the classes' activations."""
    require_side(x, smallest_side((5, 3, 3), (2, 2, 1)))
    x = layers.Conv2D(
        filters,
        5,
        2,
        activation="relu",
        kernel_initializer=truncated_normal(0.05),
        bias_initializer=keras.initializers.Constant(0.1),
        name="conv1",
    )(x)
    x = PrimaryPoses(
        num_types[0],
        activation_offset=-1.0,
        kernel_initializer=truncated_normal(0.5),
        activation_initializer=truncated_normal(3.0),
        name="child_capsules",
    )(x)
    routing = new_router(routing, iterations=iterations, sharpness=sharpness)
    starts = [truncated_normal(each) if isinstance(routing, EMRouter) else None for each in spreads]
    return matrix_capsules(x, num_classes, num_types[1:], routing, starts, coordinates=0.16)
