"""Pieces of Functional graphs that several models share."""

from collections.abc import Sequence
from typing import Any, Literal

import keras
import numpy as np
from keras import layers

from keras_capsules._checks import check_choice, check_counts
from keras_capsules._types import Tensor
from keras_capsules.layers import DepthwiseCapsule, ImageStandardization, InkNormalization

BATCH_NORM_MOMENTUM = 0.9
"""With Keras's 0.99 the statistics lag for hundreds of steps, and short runs score badly."""

NORB_CROP: dict[str, Any] = {"resize": 48, "crop": 32}
"""How most papers cut smallNORB's images down."""


def prepare_pixels(
    images: Tensor,
    resize: int | None = None,
    crop: int | None = None,
    pixel_mean: float | Sequence[float] = 0.0,
    pixel_std: float | Sequence[float] = 255.0,
    standardize: bool | Literal["channels"] = False,
    normalize_ink: bool = False,
) -> Tensor:
    """Resize, crop and scale raw pixels. Every catalogue model takes these options.

    Args:
        resize: The side to which images are resized, bilinearly.
        crop: The side of the central square that is kept.
        pixel_mean: Subtracted from the pixels; one number, or one for each channel.
        pixel_std: Divides the result.
        standardize: Standardises each image by its own mean and deviation instead, or each of its
            `"channels"` apart.
        normalize_ink: Makes writing light on black, from 0 to 1, instead.
    """
    if resize is not None:
        check_counts(resize=resize)
        images = layers.Resizing(resize, resize, name="resize")(images)
    if crop is not None:
        check_counts(crop=crop)
        require_side(images, crop)
        spare = [size - crop for size in images.shape[1:3]]
        margins = [(each // 2, each - each // 2) for each in spare]
        images = layers.Cropping2D(margins, name="crop")(images)
    if normalize_ink:
        images = InkNormalization(name="normalize_ink")(images)
    if standardize == "channels":
        plain = {"center": False, "scale": False, "dtype": "float32"}
        return layers.GroupNormalization(-1, epsilon=1e-6, name="standardize", **plain)(images)
    if standardize:
        return ImageStandardization(name="standardize")(images)
    if normalize_ink:
        return images
    scale = 1 / np.asarray(pixel_std, float)
    offset = -np.asarray(pixel_mean, float) * scale
    return layers.Rescaling(scale.tolist(), offset.tolist(), name="rescale")(images)


def require_side(images: Tensor, side: int) -> None:
    """Refuse images that are lower or narrower than `side`."""
    height, width = images.shape[1:3]
    if min(height, width) < side:
        raise ValueError(
            f"This model needs images of at least {side}x{side}, the minimum for its layers. "
            f"Received: {height}x{width}. 'entropy_compact' takes any size."
        )


def smallest_side(kernels: Sequence[int], strides: Sequence[int], output: int = 1) -> int:
    """The side from which a stack of valid convolutions leaves `output` positions."""
    if len(kernels) != len(strides):
        raise ValueError(f"Expected {len(kernels)} strides, one a layer. Received: {strides}")
    for kernel, stride in zip(reversed(kernels), reversed(strides), strict=True):
        output = (output - 1) * stride + kernel
    return output


def conv_relu_norm(
    x: Tensor, index: int, filters: int, kernel: int, stride: int, **options: Any
) -> Tensor:
    """A convolution with ReLU, then batch normalisation."""
    momentum = options.pop("momentum", BATCH_NORM_MOMENTUM)
    x = layers.Conv2D(filters, kernel, stride, activation="relu", name=f"conv{index}", **options)(x)
    return layers.BatchNormalization(momentum=momentum, name=f"norm{index}")(x)


def conv_norm_relu(
    x: Tensor, index: int, filters: int, kernel: int, stride: int, padding: str
) -> Tensor:
    """A convolution without a bias, then batch normalisation and ReLU."""
    x = layers.Conv2D(
        filters,
        kernel,
        stride,
        padding,
        use_bias=False,
        kernel_initializer="he_uniform",
        name=f"conv{index}",
    )(x)
    x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, epsilon=1e-5, name=f"norm{index}")(
        x
    )
    return layers.ReLU(name=f"relu{index}")(x)


def window_children(x: Tensor) -> Tensor:
    """Child capsules for entropy voting, from at most 2x2 windows of each map."""
    strides = [max(size // 3, 1) for size in x.shape[1:3]]
    kernel = [max(size - stride, 1) for size, stride in zip(x.shape[1:3], strides, strict=True)]
    return DepthwiseCapsule(8, kernel, strides, name="child_capsules")(x)


def classify(scores: Tensor, classifier_activation: str | None) -> Tensor:
    """Turn raw scores into the model's output, in float32 under any precision policy."""
    check_choice("classifier_activation", classifier_activation, ("softmax", "sigmoid", None))
    if classifier_activation is None:
        return scores
    return layers.Activation(classifier_activation, dtype="float32", name="probabilities")(scores)


def truncated_normal(stddev: float) -> keras.Initializer:
    """A normal distribution, redrawn beyond two deviations."""
    return keras.initializers.TruncatedNormal(stddev=stddev)


def average_positions(x: Tensor) -> Tensor:
    """One value for each map, so that a head's weights are shared over all positions."""
    return layers.GlobalAveragePooling2D(keepdims=True, name="average")(x)
