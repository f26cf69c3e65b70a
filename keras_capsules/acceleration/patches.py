"""A 2-D convolution as one matrix product over its windows."""

from collections.abc import Sequence

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.convolutions import window_geometry, window_indices


def patch_conv(
    images: Tensor, kernel: Tensor, strides: Sequence[int] = (1, 1), padding: str = "valid"
) -> Tensor:
    """What `keras.ops.conv` gives for channels-last images."""
    axes = zip(images.shape[1:3], kernel.shape[:2], strides, strict=True)
    zeros = [window_geometry(*axis, padding)[1:] for axis in axes]
    images = ops.pad(images, [(0, 0), *zeros, (0, 0)])
    _, height, width, channels = images.shape
    indices = window_indices((height, width), kernel.shape[:2], strides)
    taps, rows, columns = indices.shape

    # With the batch behind the positions, the windows are whole rows to copy, and the outputs
    # lie as a Fourier form after this one wants them.
    pixels = ops.transpose(ops.reshape(images, (-1, height * width, channels)), (1, 2, 0))
    windows = ops.take(pixels, indices.transpose(1, 2, 0).ravel(), axis=0)
    windows = ops.transpose(ops.reshape(windows, (rows * columns, taps * channels, -1)), (0, 2, 1))
    weights = ops.reshape(kernel, (taps * channels, -1))
    outputs = ops.matmul(ops.reshape(windows, (-1, taps * channels)), weights)
    return ops.transpose(ops.reshape(outputs, (rows, columns, -1, kernel.shape[-1])), (2, 0, 1, 3))
