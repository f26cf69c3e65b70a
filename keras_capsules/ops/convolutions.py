"""The two convolutions of "Entropy Voting Between Capsules", written as matrix products.

They equal Keras's `DepthwiseConv2D` and `Conv3DTranspose`, whose kernels are slow at these
shapes, above all under XLA on a CPU.
"""

from collections.abc import Callable, Sequence

import numpy as np
from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.numerics import at_least_float32


def window_geometry(size: int, kernel: int, stride: int, padding: str) -> tuple[int, int, int]:
    """Along one axis of a convolution: the outputs, and the zeros added before and after."""
    if padding == "valid":
        return (size - kernel) // stride + 1, 0, 0
    outputs = -(-size // stride)
    zeros = max((outputs - 1) * stride + kernel - size, 0)
    return outputs, zeros // 2, zeros - zeros // 2


def window_indices(
    sizes: Sequence[int], kernel_size: Sequence[int], strides: Sequence[int]
) -> np.ndarray:
    """The flat pixel number under each tap of each valid window, `(taps, rows, columns)`."""
    pixels = np.arange(sizes[0] * sizes[1], dtype="int32").reshape(sizes)
    windows = np.lib.stride_tricks.sliding_window_view(pixels, tuple(kernel_size))
    windows = windows[:: strides[0], :: strides[1]]
    return np.moveaxis(windows.reshape(*windows.shape[:2], -1), -1, 0)


def depthwise_capsules(
    features: Tensor,
    kernel: Tensor,
    bias: Tensor,
    strides: Sequence[int],
    activation: Callable[[Tensor], Tensor] = ops.softplus,
) -> Tensor:
    """A valid depthwise convolution, with the outputs of each map at each position as a capsule.

    Args:
        features: Feature maps, `(batch, height, width, maps)`.
        kernel: `(kernel height, kernel width, maps, dim)`, as in `DepthwiseConv2D`.
        bias: Added before the activation, `(maps * dim,)`.
        strides: The steps between windows, along the height and the width.
        activation: Applied to each value on its own, in float32 or wider.

    Returns:
        The capsules, `(batch, rows * columns * maps, dim)`, ordered by row, column and map.

    >>> features, kernel = keras.ops.ones((1, 6, 6, 3)), keras.ops.ones((4, 4, 3, 8))
    >>> print(kc.ops.depthwise_capsules(features, kernel, keras.ops.zeros(24), (2, 2)).shape)
    (1, 12, 8)
    """
    _, height, width, maps = features.shape
    dim = kernel.shape[-1]
    indices = window_indices((height, width), kernel.shape[:2], strides)
    taps, positions = len(indices), indices[0].size

    pixels = ops.transpose(ops.reshape(features, (-1, height * width, maps)), (2, 1, 0))
    patches = ops.reshape(ops.take(pixels, indices.ravel(), axis=1), (maps, taps, -1))
    weights = ops.transpose(ops.reshape(kernel, (taps, maps, dim)), (1, 2, 0))
    outputs = ops.matmul(weights, patches) + ops.reshape(bias, (maps, dim, 1))
    outputs = ops.transpose(ops.reshape(outputs, (maps, dim, positions, -1)), (1, 2, 0, 3))
    outputs = activation(at_least_float32(ops.reshape(outputs, (dim, -1))))
    # The parents and the voting begin by undoing this, and a compiler drops both steps.
    return ops.transpose(ops.reshape(outputs, (dim, positions * maps, -1)))


def transposed_parents(
    children: Tensor, kernel: Tensor, bias: Tensor, stride: int = 2, offset: float = 0.0
) -> Tensor:
    """A same-padded transposed convolution along the capsules, with the children as channels.

    Args:
        children: The child capsules, `(batch, children, dim)`.
        kernel: `(taps, 1, 1, parents, children)`, as in `Conv3DTranspose`.
        bias: One number for each parent, `(parents,)`.
        stride: How many times longer a parent is than a child.
        offset: Subtracted from the children first.

    Returns:
        The parents before any activation, `(batch, parents, dim * stride)`.

    >>> children, kernel = keras.ops.ones((1, 12, 8)), keras.ops.ones((5, 1, 1, 10, 12))
    >>> print(kc.ops.transposed_parents(children, kernel, keras.ops.zeros(10)).shape)
    (1, 10, 16)
    """
    _, count, dim = children.shape
    taps, _, _, parents, _ = kernel.shape

    # One product gives every tap's contribution; a fixed 0/1 matrix adds up those that overlap.
    _, before, _ = window_geometry(dim * stride, taps, stride, "same")
    landing = np.add.outer(np.arange(dim) * stride, np.arange(taps)).ravel() - before
    overlap_add = np.equal.outer(landing, np.arange(dim * stride)).astype("float32")

    centred = ops.reshape(ops.transpose(children), (dim, -1)) - offset
    weights = ops.reshape(kernel, (taps * parents, count))
    products = ops.matmul(weights, ops.reshape(centred, (dim, count, -1)))
    products = ops.transpose(ops.reshape(products, (dim * taps, parents, -1)))
    outputs = ops.matmul(products, ops.cast(overlap_add, products.dtype))
    return outputs + ops.reshape(bias, (parents, 1))
