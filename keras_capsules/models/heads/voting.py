"""The head of "Entropy Voting Between Capsules"."""

from collections.abc import Sequence

from keras_capsules._types import Tensor
from keras_capsules.layers import EntropyVoting, TransposeConv3DParent


def voting_head(
    children: Tensor,
    num_classes: int,
    center: bool,
    terms: Sequence[str],
    moments: str,
    epsilon: float,
) -> Tensor:
    """One parent for each class, and its raw score."""
    parents = TransposeConv3DParent(num_classes, center=center, name="class_capsules")(children)
    return EntropyVoting(terms, moments, None, epsilon, name="scores")([children, parents])
