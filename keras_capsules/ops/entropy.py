"""The voting of "Entropy Voting Between Capsules". Equation numbers are that paper's."""

import math
from collections.abc import Collection
from typing import NamedTuple

from keras import ops

from keras_capsules._checks import check_choice
from keras_capsules._types import Tensor
from keras_capsules.ops.numerics import at_least_float32, log1p

MIN_MEAN = 1e-12
"""Added to a capsule's mean, so that an all-zero capsule has a logarithm."""

MOMENTS = ("lognormal", "printed")


class Moments(NamedTuple):
    """The parameters of a log-normal distribution, as `lognormal_moments` gives them.

    >>> mu, variance = kc.ops.lognormal_moments(np.ones((5, 8)))
    >>> print(mu.shape, variance.shape)
    (5,) (5,)
    """

    mu: Tensor
    """The mean of the logarithm, with one value for each capsule."""
    variance: Tensor
    """The variance of the logarithm, sigma², in the same shape."""


class VotingTerms(NamedTuple):
    """The parts of Eq. 8, each averaged over the children, as `voting_terms` gives them.

    >>> terms = kc.ops.VotingTerms(child_entropy=1.0, parent_entropy=2.0, divergence=0.5)
    >>> terms.signed()
    {'child_entropy': 1.0, 'parent_entropy': 2.0, 'divergence': -0.5}
    """

    child_entropy: Tensor
    """The children's entropy, `(batch, 1)`. It is the same for every parent."""
    parent_entropy: Tensor
    """Each parent's entropy, `(batch, parents)`."""
    divergence: Tensor
    """How unlike the children each parent is, `(batch, parents)`. It lowers the score."""

    def signed(self) -> dict[str, Tensor]:
        """The terms by name, with the signs under which they add up to the score."""
        return self._replace(divergence=-self.divergence)._asdict()


TERMS = VotingTerms._fields


def lognormal_moments(
    capsules: Tensor, epsilon: float = 1e-4, moments: str = "lognormal", axis: int = -1
) -> Moments:
    """Fit a log-normal distribution to each capsule (Eq. 10 and 11).

        sigma² = log(1 + variance / mean²) + epsilon
        mu     = log(mean) - sigma² / 2

    Args:
        capsules: Positive values, `(..., dim)`.
        epsilon: Keeps the entropy of a constant capsule finite.
        moments: `"printed"` takes Eq. 10 as the paper prints it, mu = log(standard deviation).
        axis: The axis that runs along a capsule.

    Returns:
        The `Moments` mu and sigma², each `(...)`.

    >>> round(float(kc.ops.lognormal_moments([1.0, 3.0]).mu), 3)
    0.582
    """
    check_choice("moments", moments, MOMENTS)
    capsules = at_least_float32(capsules)
    mean = ops.mean(capsules, axis=axis, keepdims=True) + MIN_MEAN
    # Dividing before squaring keeps tiny capsules from giving 0 / 0.
    spread = ops.mean(ops.square(capsules / mean - 1), axis=axis)
    variance = log1p(spread) + epsilon
    offset = ops.log(spread + epsilon) if moments == "printed" else -variance
    return Moments(ops.log(ops.squeeze(mean, axis)) + offset / 2, variance)


def lognormal_entropy(moments: Moments) -> Tensor:
    """Compute the differential entropy of a log-normal distribution (Eq. 3).

    Args:
        moments: Its mu and sigma², which have one shape.

    Returns:
        The entropies in nats, in that shape.

    >>> round(float(kc.ops.lognormal_entropy(kc.ops.Moments(mu=0.0, variance=1.0))), 3)
    1.419
    """
    return moments.mu + (ops.log(moments.variance) + math.log(2 * math.pi * math.e)) / 2


def voting_terms(
    children: Tensor, parents: Tensor, epsilon: float = 1e-4, moments: str = "lognormal"
) -> VotingTerms:
    """The two entropies and the divergence of Eq. 8, without a child-by-parent table.

    Eq. 7 is quadratic in a child's mu, so its mean over the children needs only three
    numbers about them: the cost is children + parents.

    Args:
        children: Positive values, `(batch, children, dim)`.
        parents: Positive values, `(batch, parents, any dim)`.
        epsilon: See `lognormal_moments`.
        moments: See `lognormal_moments`.

    Returns:
        The `VotingTerms`. In the example, the first parent equals the only child.

    >>> child, parents = np.float32([[[1, 3]]]), np.float32([[[1, 3], [4, 6]]])
    >>> terms = kc.ops.voting_terms(child, parents)
    >>> bool(terms.divergence[0, 0] < 1e-5), round(float(terms.divergence[0, 1]), 1)
    (True, 14.4)
    """
    # With one long row for each of a capsule's numbers, the short sums along it vectorise.
    _, count, dim = ops.shape(children := ops.convert_to_tensor(children))
    rows = lognormal_moments(ops.reshape(ops.transpose(children), (dim, -1)), epsilon, moments, 0)
    child = Moments(*(ops.transpose(ops.reshape(each, (count, -1))) for each in rows))
    parent = lognormal_moments(parents, epsilon, moments)

    def over_children(values: Tensor) -> Tensor:
        return ops.mean(values, axis=1, keepdims=True)

    centre = over_children(child.mu)
    scatter = over_children(child.variance + ops.square(child.mu - centre))
    log_ratio = ops.log(parent.variance) - over_children(ops.log(child.variance))
    distance = (scatter + ops.square(centre - parent.mu)) / parent.variance
    return VotingTerms(
        child_entropy=over_children(lognormal_entropy(child)),
        parent_entropy=lognormal_entropy(parent),
        divergence=(log_ratio + distance - 1) / 2,
    )


def check_terms(terms: Collection[str]) -> None:
    """Require known terms, of which at least one tells the parents apart."""
    if isinstance(terms, str):
        raise ValueError(f"`terms` must be a list of names, such as [{terms!r}].")
    for term in terms:
        check_choice("voting term", term, TERMS)
    if not set(terms) - {"child_entropy"}:
        raise ValueError(
            "`terms` must include 'parent_entropy' or 'divergence', or every parent gets the "
            f"same score. Received: {terms!r}"
        )


def entropy_voting(
    children: Tensor,
    parents: Tensor,
    terms: Collection[str] = TERMS,
    epsilon: float = 1e-4,
    moments: str = "lognormal",
) -> Tensor:
    """Score each parent by its entropy and its likeness to the children (Eq. 8, or Table 3).

    Args:
        children: Positive values, `(batch, children, dim)`.
        parents: Positive values, `(batch, parents, any dim)`.
        terms: The fields of `VotingTerms` that make up the score. By default all three do.
        epsilon: See `lognormal_moments`.
        moments: See `lognormal_moments`.

    Returns:
        The raw scores, `(batch, parents)`, before any softmax.

    >>> child, parents = np.float32([[[1, 3]]]), np.float32([[[1, 3], [4, 6]]])
    >>> print(np.round(kc.ops.entropy_voting(child, parents), 1))
    [[  2.5 -11.8]]
    """
    check_terms(terms)
    signed = voting_terms(children, parents, epsilon, moments).signed()
    first, *others = (signed[name] for name in TERMS if name in terms)
    return sum(others, start=first)
