"""Which children each parent of a convolutional capsule layer sees."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.convolutions import window_geometry, window_indices
from keras_capsules.ops.numerics import log_sum_exp

ABSENT = -1e30
"""The logarithm of nothing. A true infinity would give NaN gradients."""


class Windows:
    """The windows over a grid of capsules. Each window of each image is routed as one row.

    Args:
        size: The grid's height and width.
        kernel_size: A window's height and width.
        strides: The steps between windows.
        padding: `"valid"`, or `"same"`, which gives the grid a border of inactive capsules.

    >>> windows = kc.ops.Windows(size=(5, 5), kernel_size=(3, 3), strides=(2, 2), padding="valid")
    >>> windows.grid
    (2, 2)
    >>> print(windows.gather(keras.ops.ones((1, 5, 5, 8))).shape)
    (4, 9, 8)
    >>> couplings = windows.normalize(keras.ops.zeros((4, 1, 9)))
    >>> round(float(couplings[0, 0, 8]), 2)  # all four windows see the grid's centre
    0.25
    """

    def __init__(
        self, size: Sequence[int], kernel_size: Sequence[int], strides: Sequence[int], padding: str
    ) -> None:
        axes = [
            window_geometry(*each, padding) for each in zip(size, kernel_size, strides, strict=True)
        ]
        self.grid = tuple(outputs for outputs, *_ in axes)
        if min(self.grid) < 1:
            raise ValueError(
                "The grid must be at least as large as the kernel, "
                f"{tuple(kernel_size)}. Received: {tuple(size)}"
            )
        self.border = [(before, after) for _, before, after in axes]
        padded = [side + sum(zeros) for side, zeros in zip(size, self.border, strict=True)]
        cells = window_indices(padded, kernel_size, strides)
        self.taps = len(cells)
        self.cells = cells.reshape(self.taps, -1).T.ravel()
        """The cell of the padded grid in each slot. A slot is one tap of one window."""
        self.overlap = len(self.cells) / len(np.unique(self.cells))
        """How many windows see a child, on average."""

    def gather(self, values: Tensor) -> Tensor:
        """Cut a grid into its windows.

        Args:
            values: The grid, `(batch, height, width, channels)`.

        Returns:
            What each window holds, `(rows, taps, channels)`. A tap is one place in a window.
        """
        if np.any(self.border):
            values = ops.pad(values, [(0, 0), *self.border, (0, 0)])
        _, height, width, channels = values.shape
        values = ops.reshape(values, (-1, height * width, channels))
        if not np.array_equal(self.cells, np.arange(height * width)):
            values = ops.take(values, self.cells, axis=1)
        return ops.reshape(values, (-1, self.taps, channels))

    def normalize(self, logits: Tensor) -> Tensor:
        """Take a softmax for each child, over the parents of all the windows that see it.

        Args:
            logits: How much each child favours each parent, `(rows, parents, children)`.

        Returns:
            The couplings, in the same shape.
        """
        totals = log_sum_exp(logits, axis=1)
        if self.overlap > 1:
            children = logits.shape[-1]
            totals = ops.reshape(totals, (-1, len(self.cells), children // self.taps))
            totals = ops.reshape(self._over_windows(totals), (-1, children))
        return ops.exp(logits - ops.expand_dims(totals, 1))

    def _over_windows(self, totals: Tensor) -> Tensor:
        """Give each slot of `(batch, slots, types)` the log of the sum over its cell's slots."""
        _, cell_of, counts = np.unique(self.cells, return_inverse=True, return_counts=True)
        slots = [np.flatnonzero(cell_of == cell) for cell in range(len(counts))]
        table = np.array([np.resize(each, counts.max()) for each in slots], "int32")
        repeats = np.where(np.arange(counts.max()) < counts[:, None], 0, ABSENT)
        peers = ops.take(totals, table, axis=1) + ops.cast(repeats[..., None], totals.dtype)
        return ops.take(log_sum_exp(peers, axis=2), cell_of.astype("int32"), axis=1)
