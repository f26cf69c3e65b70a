"""The votes of a convolutional capsule layer, and the sums over them that routers take."""

import functools
from typing import NamedTuple

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.windows import Windows

NO_WEIGHT = 1e-8
"""Added to a sum of weights, so that a parent without children has a mean of zero."""


class Routed(NamedTuple):
    """The parents that a `Router` returns. A row is one window of one image.

    >>> routed = kc.ops.Routed(np.zeros((1, 3, 16)), np.ones((1, 3)), np.full((1, 3, 6), 1 / 3))
    >>> routed.activations.shape
    (1, 3)
    """

    poses: Tensor
    """What each parent looks like, `(rows, parents, dim)`."""
    activations: Tensor
    """Whether each parent is there, from 0 to 1, `(rows, parents)`."""
    couplings: Tensor
    """Each child's share in each parent, `(rows, parents, children)`. An axis of 1 is all alike."""


class Votes:
    """Each child's prediction of each parent's pose. A row is one window of one image.

    Every sum over the children is a matrix product, with the votes or with their squares, and each
    of those is formed at most once. Weights and logits are `(rows, parents, children)`, and poses
    are `(rows, parents, dim)`.

    A capsule layer makes this object and hands it to its `Router`. In the example, two children
    both vote 1 for the first parent, and vote 1 and -1 for the second.

    Args:
        children: The children's poses, `(rows, children, child dim)`.
        kernel: The matrix of each pair, `(children, child dim, parents, dim)`.
        windows: Where the rows lie.
        offsets: `(children, dim)`, added to all votes of each child.

    >>> kernel = np.float32([[1, 1], [1, -1]]).reshape(2, 1, 2, 1)
    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 2, 1)), kernel, window)
    >>> weights = votes.normalize(keras.ops.zeros((1, 2, 2)))
    >>> np.ravel(weights).round(2).tolist()
    [0.5, 0.5, 0.5, 0.5]
    >>> print(np.ravel(votes.weighted_sum(weights)), np.ravel(votes.mean(weights)))
    [1. 0.] [1. 0.]
    >>> mean, variance = votes.moments(weights)
    >>> print(np.ravel(variance))
    [0. 1.]
    >>> print(np.array(votes.agreement(mean))[0])
    [[1. 1.]
     [0. 0.]]
    >>> print(np.array(votes.squared_distances(mean, keras.ops.ones_like(mean)))[0])
    [[0. 0.]
     [1. 1.]]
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
        """Turn logits into couplings that sum to 1 for each child, over all windows' parents.

        Args:
            logits: How much each child favours each parent, `(rows, parents, children)`.

        Returns:
            The couplings, in the same shape.
        """
        if logits.shape[1] == 1:  # one logit stands for all the parents of a window
            return self.windows.normalize(logits) / self.num_parents
        return self.windows.normalize(logits)

    def weighted_sum(self, weights: Tensor) -> Tensor:
        """Weight each parent's votes and add them up.

        Args:
            weights: A weight for each vote, `(rows, parents, children)`. A `parents` axis of 1
                stands for all parents alike.

        Returns:
            The sums, `(rows, parents, dim)`.
        """
        if weights.shape[1] > 1:
            return self._over_children(weights, self._values)
        # Weights that all parents share can go onto the children, and no vote is formed.
        width = self.num_children * self._inputs.shape[-1]
        weighted = ops.reshape(self._inputs * ops.transpose(weights, (0, 2, 1)), (-1, width))
        totals = ops.matmul(weighted, ops.reshape(self._kernel, (width, -1)))
        return ops.reshape(totals, (-1, self.num_parents, self.dim))

    def mean(self, weights: Tensor) -> Tensor:
        """Take the weighted mean of each parent's votes.

        Args:
            weights: As in `weighted_sum`.

        Returns:
            The means, `(rows, parents, dim)`.
        """
        return self.weighted_sum(weights) / _total(weights)

    def moments(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Take the weighted mean and variance of each component of each parent's votes.

        Args:
            weights: As in `weighted_sum`.

        Returns:
            The means and the variances, each `(rows, parents, dim)`.
        """
        mean = self.mean(weights)
        if weights.shape[1] == 1:
            weights = ops.tile(weights, (1, self.num_parents, 1))
        mean_square = self._over_children(weights, self._squares) / _total(weights)
        return mean, ops.relu(mean_square - ops.square(mean))  # rounding can leave it below zero

    def agreement(self, poses: Tensor) -> Tensor:
        """Take the dot product of each vote with its parent's pose.

        Args:
            poses: A pose for each parent, `(rows, parents, dim)`.

        Returns:
            The products, `(rows, parents, children)`.
        """
        return self._over_components(poses, self._values)

    def squared_distances(self, poses: Tensor, scales: Tensor) -> Tensor:
        """Add up `scales * (vote - pose)²` over each vote's components.

        Args:
            poses: A pose for each parent, `(rows, parents, dim)`.
            scales: A factor for each value of `poses`. Ones give the squared Euclidean distance.

        Returns:
            The sums, `(rows, parents, children)`.
        """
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
