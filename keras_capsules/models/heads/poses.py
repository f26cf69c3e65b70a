"""The upper layers that the models with pose matrices share."""

from collections.abc import Sequence

import keras
from keras import layers

from keras_capsules._types import Tensor
from keras_capsules.layers import ClassCapsule, ConvCapsule
from keras_capsules.layers.routers import Router


def matrix_capsules(
    x: Sequence[Tensor],
    num_classes: int,
    num_types: Sequence[int],
    routing: str | Router,
    initializers: Sequence[keras.Initializer | None],
    coordinates: float,
) -> Tensor:
    """Two capsule convolutions of 3x3, the first with stride 2, and the class capsules."""
    for index, (types, stride) in enumerate(zip(num_types, (2, 1), strict=True)):
        start, name = initializers[index], f"conv_capsules{index + 1}"
        x = ConvCapsule(types, 3, stride, routing, kernel_initializer=start, name=name)(x)
    x = ClassCapsule(
        num_classes,
        routing,
        True,
        coordinates,
        kernel_initializer=initializers[2],
        name="class_capsules",
    )(x)
    return layers.Identity(dtype="float32", name="scores")(x[1])
