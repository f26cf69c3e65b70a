"""The dense decoder that both papers use as a regulariser."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_capsules._types import ImageShape

MAX_SIDE = 96


def ReconstructionDecoder(
    capsule_shape: Sequence[int],
    image_shape: ImageShape,
    units: Sequence[int] = (512, 1024),
    kernel_initializer: Any = "glorot_uniform",
    output_initializer: Any = None,
    bias_initializer: Any = "zeros",
    name: str = "decoder",
) -> keras.Model:
    """Build a dense network that draws an image from its class capsule.

    Args:
        capsule_shape: The shape of the class capsules, `(classes, dim)`.
        image_shape: What to reconstruct. Larger images are drawn scaled down to a longer side of
            96, which bounds the weights.
        units: The sizes of the hidden ReLU layers.
        kernel_initializer: How the kernels start.
        output_initializer: How the last kernel starts, if it differs from the others.
        bias_initializer: How the biases start.
        name: The model's name.

    Returns:
        A Functional model from `CapsuleMask`'s output, `(batch, classes * dim)`, to images with
        values from 0 to 1.

    >>> kc.ReconstructionDecoder((10, 16), (28, 28, 1)).count_params()
    1411344
    """
    *sizes, channels = image_shape
    shrink = min(1, MAX_SIDE / max(sizes))
    shape = (*(max(round(size * shrink), 1) for size in sizes), channels)

    def dense(size: int, activation: str, initializer: Any) -> keras.Layer:
        return layers.Dense(
            size, activation, kernel_initializer=initializer, bias_initializer=bias_initializer
        )

    x = masked = keras.Input((math.prod(capsule_shape),), name="masked_capsules")
    for size in units:
        x = dense(size, "relu", kernel_initializer)(x)
    x = dense(math.prod(shape), "sigmoid", output_initializer or kernel_initializer)(x)
    return keras.Model(masked, layers.Reshape(shape)(x), name=name)
