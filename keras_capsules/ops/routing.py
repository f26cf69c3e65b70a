"""The three baselines' ways of turning child capsules into parent capsules."""

import math
from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.activations import exponential_squash, squash


class Routing(NamedTuple):
    """The result of `dynamic_routing` or `self_attention_routing`.

    >>> children, kernel = keras.ops.ones((1, 6, 8)), keras.ops.ones((8, 3, 16))
    >>> parents, couplings = kc.ops.dynamic_routing(children, kernel)
    >>> print(parents.shape, couplings.shape)
    (1, 3, 16) (1, 6, 3)
    """

    parents: Tensor
    """The parent capsules, `(batch, parents, dim)`."""
    couplings: Tensor
    """The weights of the votes that made those parents, `(batch, children, parents)`."""


def votes(children: Tensor, kernel: Tensor) -> Tensor:
    """Compute each child's prediction of each parent, which is called its vote.

    Args:
        children: The child capsules, `(batch, children, child dim)`.
        kernel: The matrices, as in `dynamic_routing`.

    Returns:
        The votes, `(batch, children, parents, dim)`.

    >>> print(kc.ops.votes(keras.ops.ones((1, 6, 8)), keras.ops.ones((8, 3, 16, 6))).shape)
    (1, 6, 3, 16)
    """
    equation = "bid,dje->bije" if len(kernel.shape) == 3 else "bid,djei->bije"
    return ops.einsum(equation, children, kernel)


class _UnformedVotes:
    """The two sums that routing takes over the votes, computed without the votes.

    Parents are `(parents, batch, dim)` here, and couplings `(parents, batch, children)`. Taking
    one component of the children at a time keeps every tensor as small as the couplings.
    """

    def __init__(self, children: Tensor, kernel: Tensor) -> None:
        _, count, child_dim = children.shape
        columns = ops.transpose(ops.reshape(children, (-1, child_dim)))
        components = ops.unstack(ops.reshape(columns, (child_dim, -1, count)))
        self.pairs = list(zip(components, ops.unstack(kernel), strict=True))

    def total(self) -> Tensor:
        """Every parent's votes, added up."""
        return ops.transpose(sum(ops.einsum("bi,jei->bje", u, w) for u, w in self.pairs), (1, 0, 2))

    def weighted_total(self, couplings: Tensor) -> Tensor:
        """Every parent's votes, weighted by their couplings and added up."""
        return sum(ops.einsum("jbi,jei->jbe", couplings * u, w) for u, w in self.pairs)

    def agreement(self, parents: Tensor) -> Tensor:
        """The dot product of every vote with its parent."""
        return sum(ops.matmul(parents, w) * u for u, w in self.pairs)


class _UnformedSharedVotes:
    """The same sums, where all children share one matrix for each parent."""

    def __init__(self, children: Tensor, kernel: Tensor) -> None:
        self.children, self.kernel = children, kernel

    def total(self) -> Tensor:
        return ops.einsum("bd,dje->jbe", ops.sum(self.children, axis=1), self.kernel)

    def weighted_total(self, couplings: Tensor) -> Tensor:
        pooled = ops.einsum("jbi,bid->jbd", couplings, self.children)
        return ops.einsum("jbd,dje->jbe", pooled, self.kernel)

    def agreement(self, parents: Tensor) -> Tensor:
        expected = ops.einsum("jbe,dje->jbd", parents, self.kernel)
        return ops.einsum("jbd,bid->jbi", expected, self.children)


def _softmax_over_parents(logits: Tensor, leaky: bool) -> Tensor:
    """A softmax over the first axis. The leak is one more logit, fixed at zero."""
    peak = ops.stop_gradient(ops.max(logits, axis=0, initial=-math.inf))
    if leaky:
        peak = ops.relu(peak)
    weights = ops.exp(logits - peak)
    total = ops.sum(weights, axis=0)
    return weights * (1 / (total + ops.exp(-peak) if leaky else total))


def dynamic_routing(
    children: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    iterations: int = 3,
    leaky: bool = False,
    activation: Callable[[Tensor], Tensor] = squash,
) -> Routing:
    """Routing by agreement ("Dynamic Routing Between Capsules"), without forming the votes.

    Args:
        children: The child capsules, `(batch, children, child dim)`.
        kernel: `(child dim, parents, dim, children)`, or `(child dim, parents, dim)` to share the
            matrices among the children.
        bias: Added before the activation, `(parents, dim)`.
        iterations: How many times the parents are computed.
        leaky: Lets a child send part of itself to no parent.
        activation: Applied to the parents in every iteration.

    Returns:
        The `Routing`. In the example, two children agree about the first parent alone, so each ends
        up giving most of itself to that one.

    >>> kernel = np.float32([[1, 1], [1, -1]]).reshape(1, 2, 1, 2)
    >>> print(np.round(kc.ops.dynamic_routing(keras.ops.ones((1, 2, 1)), kernel).couplings[0], 2))
    [[0.75 0.25]
     [0.75 0.25]]
    """
    unformed = (_UnformedSharedVotes if len(kernel.shape) == 3 else _UnformedVotes)(
        children, kernel
    )

    def activate(totals: Tensor) -> Tensor:
        totals = ops.transpose(totals, (1, 0, 2))
        return activation(totals if bias is None else totals + bias)

    def couplings_of(parents: Tensor) -> Tensor:
        parents = ops.cast(ops.transpose(parents, (1, 0, 2)), children.dtype)
        return _softmax_over_parents(unformed.agreement(parents), leaky)

    uniform = 1 / (kernel.shape[1] + leaky)
    parents, couplings = iterate_agreement(
        activate(unformed.total() * uniform),
        ops.ones_like(children[None, :, :, 0])
        * ops.full((kernel.shape[1], 1, 1), uniform, children.dtype),
        couplings_of,
        lambda couplings: activate(unformed.weighted_total(couplings)),
        iterations,
    )
    return Routing(parents, ops.transpose(couplings, (1, 2, 0)))


def iterate_agreement(
    parents: Tensor,
    couplings: Tensor,
    couplings_of: Callable[[Tensor], Tensor],
    parents_of: Callable[[Tensor], Tensor],
    iterations: int,
) -> tuple[Tensor, Tensor]:
    """Dynamic routing's last parents and couplings, from those of its first iteration.

    The logits are linear in the parents, so adding up the parents adds up the agreements.
    """
    history = 0
    for _ in range(iterations - 1):
        history = history + parents
        couplings = couplings_of(history)
        parents = parents_of(couplings)
    return parents, couplings


def self_attention_routing(children: Tensor, kernel: Tensor, bias: Tensor) -> Routing:
    """The single routing pass of "Efficient-CapsNet", as in its authors' code.

    Args:
        children: The child capsules, `(batch, children, child dim)`.
        kernel: The matrix of each pair, `(parents, children, child dim, dim)`.
        bias: `(parents, children, 1)`, added to the couplings after their softmax.

    Returns:
        The `Routing`, whose parents have been through `exponential_squash`.

    >>> children, kernel = keras.ops.ones((1, 6, 8)), keras.ops.ones((3, 6, 8, 16))
    >>> routed = kc.ops.self_attention_routing(children, kernel, keras.ops.zeros((3, 6, 1)))
    >>> print(routed.parents.shape)
    (1, 3, 16)
    """
    predictions = ops.matmul(ops.transpose(children, (1, 0, 2)), _by_child(kernel))
    parents, count, _, dim = kernel.shape
    predictions = ops.reshape(predictions, (count, -1, parents, dim))
    attention = ops.sum(predictions * ops.sum(predictions, axis=0), axis=-1) / math.sqrt(dim)
    couplings = ops.softmax(attention) + ops.transpose(bias, (1, 2, 0))
    totals = ops.sum(ops.expand_dims(couplings, -1) * predictions, axis=0)
    return Routing(exponential_squash(totals), ops.transpose(couplings, (1, 0, 2)))


def _by_child(kernel: Tensor) -> Tensor:
    """`(parents, children, child dim, dim)` as one `(child dim, parents * dim)` matrix a child."""
    _, count, child_dim, _ = kernel.shape
    return ops.reshape(ops.transpose(kernel, (1, 2, 0, 3)), (count, child_dim, -1))


def homogeneous_capsules(children: Tensor, kernel: Tensor) -> Tensor:
    """Element-wise votes, added up ("No Routing Needed Between Capsules").

    Args:
        children: The child capsules, `(batch, children, dim)`.
        kernel: A weight for each value of each child and each parent, `(dim, children, parents)`.

    Returns:
        The parents, `(batch, parents, dim)`.

    >>> children = keras.ops.array([[[1.0, 2.0], [3.0, 4.0]]])
    >>> print(np.array(kc.ops.homogeneous_capsules(children, keras.ops.ones((2, 2, 1)))))
    [[[4. 6.]]]
    """
    return ops.transpose(ops.matmul(ops.transpose(children, (2, 0, 1)), kernel), (1, 2, 0))
