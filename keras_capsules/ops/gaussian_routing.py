"""Two routers that fit a Gaussian to each parent's votes.

In both, `activations` are the children's, `(rows, children)`, and the betas are `(parents,)`.
"""

import math

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.numerics import digamma
from keras_capsules.ops.vote_sums import Routed, Votes

MIN_VARIANCE = 5e-4
"""Added to each variance: a parent that is left with one child would have none."""


def em_routing(
    votes: Votes,
    activations: Tensor,
    beta_a: Tensor,
    beta_u: Tensor,
    iterations: int = 3,
    sharpness: float = 0.01,
) -> Routed:
    """The routing of "Matrix capsules with EM routing".

        cost       = count * sum over the components of (beta_u + log(variance) / 2)
        activation = sigmoid(lambda * (beta_a - cost))

    Lambda is `sharpness * (1 - 0.95 ** iteration)`, and the count is the parent's share of the
    children's activations.

    Args:
        votes: The children's `Votes` for the parents.
        activations: The children's activations, `(rows, children)`.
        beta_a: The learned bias of each parent's activation, `(parents,)`.
        beta_u: The learned cost of each component of a vote, `(parents,)`.
        iterations: How many times the parents are computed.
        sharpness: The value that lambda rises towards.

    Returns:
        The `Routed` parents. In the example, two children agree about the first parent alone.

    >>> kernel = np.float32([[1, 1], [1, -1]]).reshape(2, 1, 2, 1)
    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 2, 1)), kernel, window)
    >>> zeros = keras.ops.zeros(2)
    >>> routed = kc.ops.em_routing(votes, keras.ops.ones((1, 2)), zeros, zeros, sharpness=1.0)
    >>> print(np.round(routed.activations, 2))
    [[0.75 0.5 ]]
    """
    activations = ops.expand_dims(activations, 1)
    couplings = ops.ones_like(activations) / votes.num_parents
    for iteration in range(1, iterations + 1):
        weights = couplings * activations
        mean, variance = votes.moments(weights)
        variance = variance + MIN_VARIANCE
        log_spread = ops.sum(ops.log(variance), axis=-1) / 2
        cost = ops.sum(weights, axis=-1) * (votes.dim * beta_u + log_spread)
        logits = sharpness * (1 - 0.95**iteration) * (beta_a - cost)
        if iteration < iterations:
            prior = ops.expand_dims(_log_sigmoid(logits) - log_spread, -1)
            couplings = votes.normalize(prior + votes.squared_distances(mean, -0.5 / variance))
    return Routed(mean, ops.sigmoid(logits), couplings)


def variational_routing(
    votes: Votes, activations: Tensor, beta_a: Tensor, beta_u: Tensor, iterations: int = 3
) -> Routed:
    """The routing of "Capsule Routing via Variational Bayes".

    Each parent has a Gaussian-Wishart posterior, under priors of strength 1 with the mean 0 and
    the identity for a scale. The result holds the activations' logits, since the paper normalises
    them over the batch before their sigmoid.

    Args:
        votes: The children's `Votes` for the parents.
        activations: The children's activations, `(rows, children)`.
        beta_a: A learned number that is added to each parent's logit, `(parents,)`.
        beta_u: A learned number that is taken from it, `(parents,)`.
        iterations: How many times the parents are computed.

    Returns:
        The `Routed` parents. In the example, two children agree about the first parent alone.

    >>> kernel = np.float32([[1, 1], [1, -1]]).reshape(2, 1, 2, 1)
    >>> window = kc.ops.Windows((1, 1), (1, 1), (1, 1), "valid")
    >>> votes = kc.ops.Votes(keras.ops.ones((1, 2, 1)), kernel, window)
    >>> zeros = keras.ops.zeros(2)
    >>> routed = kc.ops.variational_routing(votes, keras.ops.ones((1, 2)), zeros, zeros)
    >>> print(np.round(routed.couplings[0, :, 0], 2))  # how the first child shares itself
    [0.78 0.22]
    """
    activations, dim = ops.expand_dims(activations, 1), votes.dim
    couplings = ops.ones_like(activations) / votes.num_parents
    for iteration in range(1, iterations + 1):
        weights = couplings * activations
        mean, variance = votes.moments(weights)
        count = ops.sum(weights, axis=-1, keepdims=True) + ops.zeros_like(mean[..., :1])
        kappa, nu = 1 + count, dim + 1 + count
        poses = count * mean / kappa
        scatter = 1 + count * variance + poses * mean
        log_mixing = digamma(kappa) - digamma(ops.sum(kappa, axis=1, keepdims=True))
        log_precision = digamma((nu - ops.arange(dim, dtype=nu.dtype)) / 2) - ops.log(scatter / 2)
        log_precision = ops.sum(log_precision, axis=-1, keepdims=True)
        if iteration < iterations:
            prior = log_mixing + log_precision / 2 - dim / (2 * kappa)
            couplings = votes.normalize(prior + votes.squared_distances(poses, -nu / (2 * scatter)))
    entropy = (dim * math.log(2 * math.pi * math.e) - log_precision) / 2
    return Routed(poses, beta_a - beta_u - (ops.exp(log_mixing) * entropy)[..., 0], couplings)


def _log_sigmoid(x: Tensor) -> Tensor:
    """Written out, because LiteRT's softplus overflows."""
    return -ops.relu(-x) - ops.log(1 + ops.exp(-ops.abs(x)))
