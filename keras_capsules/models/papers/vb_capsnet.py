"""The three-layer model of "Capsule Routing via Variational Bayes"."""

import math

import keras

from keras_capsules._types import Tensor
from keras_capsules.layers import PrimaryPoses
from keras_capsules.layers.routers import Router, VariationalRouter, new_router
from keras_capsules.models.blocks import NORB_CROP, conv_norm_relu, require_side, smallest_side
from keras_capsules.models.heads.poses import matrix_capsules

PRESETS: dict[str, dict] = {
    "mnist": {},
    "smallnorb": NORB_CROP | {"standardize": "channels"},
}


def vb_capsnet(
    x: Tensor,
    num_classes: int,
    filters: int = 64,
    num_types: tuple[int, int, int] = (8, 16, 16),
    iterations: int = 3,
    routing: str | Router = "variational",
) -> Tensor:
    """`em_capsnet`'s layout, with batch normalisation throughout."""
    require_side(x, smallest_side((5, 3, 3), (2, 2, 1)))
    x = PrimaryPoses(
        num_types[0],
        normalization="type",
        kernel_initializer="glorot_uniform",
        activation_initializer="glorot_uniform",
        name="child_capsules",
    )(conv_norm_relu(x, 1, filters, 5, 2, "valid"))
    sizes = zip((9, 9, 1), num_types, (*num_types[1:], num_classes), strict=True)
    limits = [math.sqrt(6 / (16 * taps * (below + above))) for taps, below, above in sizes]
    own = isinstance(routing := new_router(routing, iterations=iterations), VariationalRouter)
    starts = [keras.initializers.RandomUniform(-each, each) if own else None for each in limits]
    return matrix_capsules(x, num_classes, num_types[1:], routing, starts, coordinates=0.1)
