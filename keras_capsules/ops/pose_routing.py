"""Self-routing, and routing by agreement over a grid.

`activations` are the children's, `(rows, children)`.
"""

import math

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.activations import length, squash
from keras_capsules.ops.numerics import log_sum_exp
from keras_capsules.ops.routing import iterate_agreement
from keras_capsules.ops.vote_sums import NO_WEIGHT, Routed, Votes


def self_routing(votes: Votes, activations: Tensor, kernel: Tensor, bias: Tensor) -> Routed:
    """The one pass of "Self-Routing Capsule Networks": each child chooses its parents itself.

    Args:
        kernel: From a child's pose to its logits, `(children, child dim, parents)`.
        bias: `(children, parents)`.
    """
    logits = ops.matmul(ops.transpose(votes.children, (1, 0, 2)), kernel) + bias[:, None]
    couplings = ops.transpose(ops.softmax(logits), (1, 2, 0))
    weights = couplings * ops.expand_dims(activations + NO_WEIGHT, 1)
    counts = ops.sum(weights, axis=-1)
    return Routed(votes.mean(weights), counts / ops.sum(counts, axis=1, keepdims=True), couplings)


def agreement_routing(
    votes: Votes, activations: Tensor, iterations: int = 3, logits: Tensor | None = None
) -> Routed:
    """Dynamic routing, where a capsule's length and direction are its activation and its pose.

    With one iteration nothing is routed: the couplings are uniform, or those of `logits`.
    """
    activations = ops.expand_dims(activations, 1)
    start = ops.zeros_like(activations) + (0 if logits is None else logits)
    couplings = votes.normalize(start)

    def parents_of(couplings: Tensor) -> Tensor:
        return squash(votes.weighted_sum(couplings * activations))

    parents, couplings = iterate_agreement(
        parents_of(couplings),
        couplings,
        lambda poses: votes.normalize(start + votes.agreement(poses) * activations),
        parents_of,
        iterations,
    )
    lengths = length(parents, keepdims=True)
    return Routed(parents / lengths, lengths[..., 0], couplings)


def conv3d_routing(votes: Votes, bias: Tensor, iterations: int = 3) -> Tensor:
    """The 3-D routing of "DeepCaps". A child is a whole type, and all its votes compete.

    Args:
        votes: One child for each type, whose pose is all that the type has in the window.
        bias: `(parents, dim)`, added before the squash.

    Returns:
        The parents, `(rows, parents, dim)`.
    """
    rivals = math.prod(votes.windows.grid) * votes.num_parents

    def couplings_of(poses: Tensor) -> Tensor:
        logits = ops.reshape(votes.agreement(poses), (-1, rivals, votes.num_children))
        couplings = ops.exp(logits - ops.expand_dims(log_sum_exp(logits, axis=1), 1))
        return ops.reshape(couplings, (-1, votes.num_parents, votes.num_children))

    def parents_of(couplings: Tensor) -> Tensor:
        return squash(votes.weighted_sum(couplings) + bias)

    uniform = ops.ones_like(votes.children[:, None, :, 0]) / rivals
    return iterate_agreement(parents_of(uniform), uniform, couplings_of, parents_of, iterations)[0]
