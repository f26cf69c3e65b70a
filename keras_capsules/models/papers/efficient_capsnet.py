"""The model of "Efficient-CapsNet", as in its authors' code."""

from collections.abc import Sequence

import keras
from keras import layers

from keras_capsules._checks import check_choice
from keras_capsules._types import ImageShape, Tensor
from keras_capsules.layers import (
    CapsuleLength,
    DepthwiseCapsule,
    ExponentialSquash,
    SelfAttentionRouting,
)
from keras_capsules.models.blocks import conv_relu_norm, require_side, smallest_side
from keras_capsules.models.heads.decoders import ReconstructionDecoder

FILTERS = (32, 64, 64, 128)

PRESETS: dict[str, dict] = {
    "mnist": {"pixel_std": 256.0},
    "multimnist": {"strides": (1, 1, 2, 2), "capsule_kernel": 5},
    "smallnorb": {
        "resize": 64,
        "crop": 48,
        "pixel_mean": 192.3,
        "pixel_std": 44.6,
        "first_kernel": 7,
        "strides": (2, 1, 1, 2),
        "normalization": "instance",
    },
}


def efficient_capsnet(
    x: Tensor,
    num_classes: int,
    first_kernel: int = 5,
    strides: Sequence[int] = (1, 1, 1, 2),
    normalization: str = "batch",
    capsule_kernel: int | None = None,
) -> Tensor:
    """Four convolutions, 16 capsules from one depthwise window, and self-attention routing."""
    check_choice("normalization", normalization, ("batch", "instance"))
    kernels = (first_kernel, 3, 3, 3)
    require_side(x, smallest_side(kernels, strides, capsule_kernel or 1))
    for index, block in enumerate(zip(FILTERS, kernels, strides, strict=True), start=1):
        if normalization == "batch":
            x = conv_relu_norm(x, index, *block, kernel_initializer="he_normal", momentum=0.99)
        else:
            x = _conv_leaky_instance_norm(x, index, *block)
    sizes = x.shape[1:3]
    x = DepthwiseCapsule(1, capsule_kernel or sizes, sizes, activation=None, name="depthwise")(x)
    x = ExponentialSquash(name="child_capsules")(layers.Reshape((16, 8), name="cut")(x))
    x = SelfAttentionRouting(num_classes, name="class_capsules")(x)
    return CapsuleLength(name="scores")(x)


def _conv_leaky_instance_norm(
    x: Tensor, index: int, filters: int, kernel: int, stride: int
) -> Tensor:
    x = layers.Conv2D(filters, kernel, stride, kernel_initializer="he_normal", name=f"conv{index}")(
        x
    )
    return layers.GroupNormalization(
        groups=-1,
        beta_initializer="random_uniform",
        gamma_initializer="random_uniform",
        name=f"norm{index}",
    )(layers.LeakyReLU(0.3, name=f"leaky{index}")(x))


def efficient_decoder(capsule_shape: tuple[int, int], image_shape: ImageShape) -> keras.Model:
    """The authors' decoder: convolutional for their 48x48 smallNORB crops, and otherwise dense."""
    if tuple(image_shape[:2]) != (48, 48):
        return ReconstructionDecoder(
            capsule_shape,
            image_shape,
            kernel_initializer="he_normal",
            output_initializer="glorot_normal",
        )
    masked = keras.Input((capsule_shape[0] * capsule_shape[1],), name="masked_capsules")
    x = layers.Reshape((8, 8, 1))(layers.Dense(64)(masked))
    for filters in (64, 128, 128):
        x = layers.UpSampling2D(interpolation="bilinear")(x)
        x = layers.Conv2D(filters, 3, activation="leaky_relu")(x)
    images = layers.Conv2D(image_shape[2], 3, activation="sigmoid")(x)
    return keras.Model(masked, images, name="decoder")
