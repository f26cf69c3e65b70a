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
        votes: The children's `Votes` for the parents.
        activations: The children's activations, `(rows, children)`.
        kernel: The weights from a child's pose to its logits, `(children, child dim, parents)`.
        bias: Added to the logits, `(children, parents)`.

    Returns:
        The `Routed` parents, whose activations sum to 1 in each row.

    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 1, 1)), keras.ops.ones((1, 1, 2, 1)), window)
    >>> kernel, bias = keras.ops.array([[[1.0, -1.0]]]), keras.ops.zeros((1, 2))
    >>> routed = kc.ops.self_routing(votes, keras.ops.ones((1, 1)), kernel, bias)
    >>> print(np.round(routed.activations, 2))
    [[0.88 0.12]]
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

    Args:
        votes: The children's `Votes` for the parents.
        activations: The children's activations, `(rows, children)`.
        iterations: How many times the parents are computed.
        logits: Where the couplings' logits start, `(rows, parents, children)`. By default at zero.

    Returns:
        The `Routed` parents. In the example, two children agree about the first parent alone.

    >>> kernel = np.float32([[1, 1], [1, -1]]).reshape(2, 1, 2, 1)
    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 2, 1)), kernel, window)
    >>> print(np.round(kc.ops.agreement_routing(votes, keras.ops.ones((1, 2))).activations, 2))
    [[0.69 0.  ]]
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
        bias: Added before the squash, `(parents, dim)`.
        iterations: How many times the parents are computed.

    Returns:
        The parents, `(rows, parents, dim)`.

    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 3, 4)), keras.ops.ones((3, 4, 2, 8)), window)
    >>> print(kc.ops.conv3d_routing(votes, bias=keras.ops.zeros((2, 8))).shape)
    (1, 2, 8)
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
