"""A 2-D convolution in the Fourier domain, from real matrix products alone.

With height and width in front, each step is one large product, and nothing is transposed
between them: transform the rows, transform the columns, mix the channels at each frequency, and
transform back for the valid outputs only. Four things keep the steps small:

- A stride becomes a stride of 1 by moving each pixel's phase into the channels.
- Padding is never formed. The transforms skip its zeros, and since they wrap around, the zeros
  behind an image also serve as those in front of it.
- The row frequencies lie halfway between the usual ones. They then come in conjugate pairs with
  none left over, so half of them suffice. The shift only changes the sign of terms that wrap
  around the edge, and every such term is zero.
- A complex product takes three real ones, ac, bd and (a + b)(c + d). The sums that this needs
  are folded into the transforms.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from keras_capsules._types import Shape, Tensor
from keras_capsules.ops.convolutions import window_geometry


class Axis(NamedTuple):
    """One spatial axis of a convolution, after its stride has moved into the channels."""

    inputs: int
    outputs: int
    taps: range
    """Where an output's inputs lie, counted from its own place."""
    stride: int
    kernel_zeros: int
    """Put in front of the kernel, so that the padding is a whole number of strides."""

    @property
    def size(self) -> int:
        """The shortest period at which no tap wraps around onto an input."""
        return max(self.inputs - self.taps[0], self.outputs + self.taps[-1])


def axes_of(
    input_shape: Shape, kernel_shape: Shape, strides: Sequence[int], padding: str
) -> list[Axis]:
    """The rows' and the columns' `Axis`."""
    axes = []
    for size, kernel, stride in zip(input_shape[1:3], kernel_shape[:2], strides, strict=True):
        outputs, before, _ = window_geometry(size, kernel, stride, padding)
        taps = range(-before // stride, math.ceil((kernel - before) / stride))
        inputs = min(math.ceil(size / stride), outputs + taps[-1])
        axes.append(Axis(inputs, outputs, taps, stride, -before % stride))
    return axes


def fourier_conv(
    images: Tensor, kernel: Tensor, strides: Sequence[int] = (1, 1), padding: str = "valid"
) -> Tensor:
    """What `keras.ops.conv` gives for channels-last images, computed in their dtype."""
    rows, columns = axes = axes_of(images.shape, kernel.shape, strides, padding)
    *_, channels, filters = kernel.shape
    depth = rows.stride * columns.stride * channels
    down, across, of_kernel, back_across, back_down = (
        ops.cast(matrix, images.dtype) for matrix in _transforms(rows, columns)
    )
    pairs, products = down.shape[0] // 2, of_kernel.shape[0]

    x = _fit(images, 1, [(0, axis.inputs * axis.stride) for axis in axes])
    x = ops.reshape(x, (-1, rows.inputs, rows.stride, columns.inputs, columns.stride * channels))
    x = ops.reshape(ops.transpose(x, (1, 3, 0, 2, 4)), (rows.inputs, -1))
    x = ops.matmul(across, ops.reshape(ops.matmul(down, x), (pairs, 2 * columns.inputs, -1)))

    with keras.name_scope("of_kernel"):
        w = _fit(kernel, 0, [(axis.kernel_zeros, len(axis.taps) * axis.stride) for axis in axes])
        w = ops.reshape(w, (len(rows.taps), rows.stride, len(columns.taps), -1))
        # A batch of one: oneDNN's plain product is slow on rows whose length is a power of two.
        w = ops.reshape(ops.transpose(w, (0, 2, 1, 3)), (1, of_kernel.shape[1], -1))
        w = ops.reshape(ops.matmul(of_kernel[None], w), (products, depth, filters))

    y = ops.matmul(ops.reshape(x, (products, -1, depth)), w)
    y = ops.matmul(back_across, ops.reshape(y, (pairs, products // pairs, -1)))
    y = ops.matmul(back_down, ops.reshape(y, (2 * pairs, -1)))
    y = ops.transpose(ops.reshape(y, (rows.outputs * columns.outputs, -1, filters)), (1, 0, 2))
    return ops.reshape(y, (-1, rows.outputs, columns.outputs, filters))


def _fit(x: Tensor, first_axis: int, spans: Sequence[tuple[int, int]]) -> Tensor:
    """Along each axis, put some zeros in front, then cut or pad the end to a given size."""
    kept, zeros = [slice(None)] * len(x.shape), [(0, 0)] * len(x.shape)
    for axis, (before, size) in enumerate(spans, start=first_axis):
        spare = size - before - x.shape[axis]
        kept[axis] = slice(size - before) if spare < 0 else slice(None)
        zeros[axis] = (before, max(spare, 0))
    if any(each != slice(None) for each in kept):
        x = x[tuple(kept)]
    return ops.pad(x, zeros) if any(map(sum, zeros)) else x


@functools.cache
def _transforms(rows: Axis, columns: Axis) -> list[np.ndarray]:
    """The five constant matrices of `fourier_conv`, in the order in which it names them."""
    pairs = math.ceil(rows.size / 2)

    def row_waves(places: range) -> np.ndarray:
        return np.exp(1j * np.pi * np.outer(np.arange(pairs) + 0.5, places) / pairs)

    def column_waves(places: range) -> np.ndarray:
        return np.exp(2j * np.pi * np.outer(range(columns.size), places) / columns.size)

    def two(z: np.ndarray, axis: int) -> np.ndarray:
        return np.stack([z.real, z.imag], axis)

    def three(z: np.ndarray, axis: int) -> np.ndarray:
        return np.stack([z.real, z.imag, z.real + z.imag], axis)

    down = two(row_waves(range(rows.inputs)).conj(), 1)
    across = three(np.einsum("p,ln->lpn", [1, 1j], column_waves(range(columns.inputs)).conj()), 1)
    taps = np.einsum("km,ln->klmn", row_waves(rows.taps), column_waves(columns.taps))
    # (a + ib)(c + id) = ac (1 - i) + bd (-1 - i) + (a + b)(c + d) i
    shares = [1 - 1j, -1 - 1j, 1j]
    back_across = np.einsum("t,ln->nlt", shares, column_waves(range(columns.outputs)))
    back_down = two(row_waves(range(rows.outputs)).conj().T, 2)
    # Given one matrix for a whole stack, XLA would copy the stack to make a single product of it.
    matrices = [
        down.reshape(2 * pairs, -1),
        np.tile(across.reshape(3 * columns.size, -1), (pairs, 1, 1)),
        three(taps, 2).reshape(3 * pairs * columns.size, -1),
        np.tile(two(back_across / columns.size, 0).reshape(2 * columns.outputs, -1), (pairs, 1, 1)),
        back_down.reshape(rows.outputs, -1) / pairs,
    ]
    return [matrix.astype("float32") for matrix in matrices]
