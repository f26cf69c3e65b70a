"""The votes of a convolutional capsule layer, and the sums over them that routers take."""

import functools
from typing import NamedTuple

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.windows import Windows

NO_WEIGHT = 1e-8
"""Added to a sum of weights, so that a parent without children has a mean of zero."""


class Routed(NamedTuple):
    """What a router arrives at."""

    poses: Tensor
    """`(rows, parents, dim)`."""
    activations: Tensor
    """`(rows, parents)`, from 0 to 1."""
    couplings: Tensor
    """`(rows, parents, children)`: each child's share in each parent. An axis of 1 is all alike."""


class Votes:
    """Each child's prediction of each parent's pose. A row is one window of one image.

    Every sum over the children is a matrix product, with the votes or with their squares, and each
    of those is formed at most once. Weights and logits are `(rows, parents, children)`, and poses
    are `(rows, parents, dim)`.

    Args:
        children: The children's poses, `(rows, children, child dim)`.
        kernel: The matrix of each pair, `(children, child dim, parents, dim)`.
        windows: Where the rows lie.
        offsets: `(children, dim)`, added to all votes of each child.
    """

    def __init__(
        self, children: Tensor, kernel: Tensor, windows: Windows, offsets: Tensor | None = None
    ) -> None:
        self.children, self.windows = children, windows
        self.num_children, _, self.num_parents, self.dim = kernel.shape
        if offsets is not None:  # the matrices' row for one more component, which is always 1
            row = ops.repeat(offsets[:, None, None], self.num_parents, axis=2)
            kernel = ops.concatenate([kernel, row], axis=1)
            children = ops.concatenate([children, ops.ones_like(children[..., :1])], axis=2)
        self._inputs, self._kernel = children, kernel

    @functools.cached_property
    def values(self) -> Tensor:
        """The votes themselves, `(rows, parents, children, dim)`."""
        return ops.reshape(self._values, (-1, self.num_parents, self.num_children, self.dim))

    def normalize(self, logits: Tensor) -> Tensor:
        """Couplings that sum to 1 for each child, over all parents at all positions."""
        if logits.shape[1] == 1:  # one logit stands for all the parents of a window
            return self.windows.normalize(logits) / self.num_parents
        return self.windows.normalize(logits)

    def weighted_sum(self, weights: Tensor) -> Tensor:
        """Each parent's votes, weighted and added up."""
        if weights.shape[1] > 1:
            return self._over_children(weights, self._values)
        # Weights that all parents share can go onto the children, and no vote is formed.
        width = self.num_children * self._inputs.shape[-1]
        weighted = ops.reshape(self._inputs * ops.transpose(weights, (0, 2, 1)), (-1, width))
        totals = ops.matmul(weighted, ops.reshape(self._kernel, (width, -1)))
        return ops.reshape(totals, (-1, self.num_parents, self.dim))

    def mean(self, weights: Tensor) -> Tensor:
        """The weighted mean of each parent's votes."""
        return self.weighted_sum(weights) / _total(weights)

    def moments(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted mean and variance of each component of each parent's votes."""
        mean = self.mean(weights)
        if weights.shape[1] == 1:
            weights = ops.tile(weights, (1, self.num_parents, 1))
        mean_square = self._over_children(weights, self._squares) / _total(weights)
        return mean, ops.relu(mean_square - ops.square(mean))  # rounding can leave it below zero

    def agreement(self, poses: Tensor) -> Tensor:
        """The dot product of each vote with its parent's pose."""
        return self._over_components(poses, self._values)

    def squared_distances(self, poses: Tensor, scales: Tensor) -> Tensor:
        """The sum of `scales * (vote - pose)²` over each vote's components."""
        squares = self._over_components(scales, self._squares)
        constant = ops.sum(scales * ops.square(poses), axis=-1, keepdims=True)
        return squares + self.agreement(-2 * scales * poses) + constant

    @functools.cached_property
    def _values(self) -> Tensor:
        """`(rows * parents, children, dim)`."""
        kernel = ops.reshape(self._kernel, (self.num_children, -1, self.num_parents * self.dim))
        by_child = ops.matmul(ops.transpose(self._inputs, (1, 0, 2)), kernel)
        return ops.transpose(ops.reshape(by_child, (self.num_children, -1, self.dim)), (1, 0, 2))

    @functools.cached_property
    def _squares(self) -> Tensor:
        return ops.square(self._values)

    def _over_children(self, weights: Tensor, values: Tensor) -> Tensor:
        sums = ops.matmul(ops.reshape(weights, (-1, 1, self.num_children)), values)
        return ops.reshape(sums, (-1, self.num_parents, self.dim))

    def _over_components(self, weights: Tensor, values: Tensor) -> Tensor:
        sums = ops.matmul(values, ops.reshape(weights, (-1, self.dim, 1)))
        return ops.reshape(sums, (-1, self.num_parents, self.num_children))


def _total(weights: Tensor) -> Tensor:
    return ops.sum(weights, axis=-1, keepdims=True) + NO_WEIGHT
