"""The model of "DeepCaps: Going Deeper with Capsule Networks"."""

import math

import keras
from keras import layers

from keras_capsules._checks import check_counts
from keras_capsules._types import ImageShape, Tensor
from keras_capsules.layers import CapsuleLength, Conv3DRouting, DynamicRouting, Squash
from keras_capsules.models.blocks import NORB_CROP, conv_relu_norm
from keras_capsules.models.heads.decoders import MAX_SIDE

PRESETS: dict[str, dict] = {
    "mnist": {},
    "cifar10": {"resize": 64},
    "smallnorb": NORB_CROP | {"standardize": True},
}

GAIN = 4.0
"""A kernel's variance times its inputs. With less, a dozen squashes fade the capsules away."""


def deepcaps(x: Tensor, num_classes: int, num_types: int = 32, iterations: int = 3) -> Tensor:
    """Four cells of capsule convolutions. The last two are routed to the classes' capsules."""
    check_counts(num_types=num_types)
    x = conv_relu_norm(x, 1, 4 * num_types, 3, 1, padding="same")
    cells = []
    for cell, dim in enumerate((4, 8, 8, 8), start=1):
        x = _capsule_conv(x, num_types, dim, 2, f"cell{cell}_entry")
        if cell < 4:
            skip = _capsule_conv(x, num_types, dim, 1, f"cell{cell}_skip")
        else:
            skip = Conv3DRouting(num_types, dim, iterations=iterations, name="cell4_skip")(x)
        for index in 1, 2:
            x = _capsule_conv(x, num_types, dim, 1, f"cell{cell}_conv{index}")
        cells.append(x := layers.Add(name=f"cell{cell}")([x, skip]))
    children = [layers.Reshape((-1, 8))(each) for each in (cells[3], cells[2])]
    x = layers.Concatenate(axis=1, name="child_capsules")(children)
    x = DynamicRouting(num_classes, 32, iterations, use_bias=True, name="class_capsules")(x)
    return CapsuleLength(name="scores")(x)


def _capsule_conv(x: Tensor, types: int, dim: int, stride: int, name: str) -> Tensor:
    """A plain convolution over all capsules' values, cut into capsules again and squashed."""
    start = keras.initializers.VarianceScaling(GAIN)
    x = layers.Reshape((*x.shape[1:3], -1))(x)
    x = layers.Conv2D(
        types * dim, 3, stride, "same", use_bias=False, kernel_initializer=start, name=name
    )(x)
    return Squash(name=f"{name}_squash")(layers.Reshape((*x.shape[1:3], types, dim))(x))


def deepcaps_decoder(capsule_shape: tuple[int, int], image_shape: ImageShape) -> keras.Model:
    """Transposed convolutions from the chosen capsule alone, so that all classes share them."""
    *sizes, channels = image_shape
    doublings = (32, 16) if max(sizes) <= 32 else (32, 16, 8)
    shrink = min(1, MAX_SIDE / max(sizes)) / 2 ** len(doublings)
    start = (*(math.ceil(size * shrink) for size in sizes), 16)
    masked = keras.Input((math.prod(capsule_shape),), name="masked_capsules")
    x = keras.ops.sum(layers.Reshape(capsule_shape)(masked), axis=1)
    x = layers.Reshape(start)(layers.Dense(math.prod(start), "relu")(x))
    x = layers.Conv2DTranspose(64, 3, padding="same")(layers.BatchNormalization(momentum=0.9)(x))
    for filters in doublings:
        x = layers.Conv2DTranspose(filters, 3, 2, "same")(x)
    images = layers.Conv2DTranspose(channels, 3, padding="same", activation="relu")(x)
    return keras.Model(masked, images, name="decoder")
