"""The head of "Entropy Voting Between Capsules"."""

from collections.abc import Sequence
from typing import Any

from keras_capsules._types import Tensor
from keras_capsules.layers import EntropyVoting, TransposeConv3DParent

LEVEL: dict[str, Any] = {"kernel_initializer": "zeros", "ripple": 0.7}


def voting_head(
    children: Tensor,
    num_classes: int,
    center: bool,
    terms: Sequence[str],
    moments: str,
    epsilon: float,
    level: bool = False,
) -> Tensor:
    """One parent for each class, and its raw score. With `level`, all classes start equal."""
    start = LEVEL if level else {}
    parents = TransposeConv3DParent(num_classes, center=center, name="class_capsules", **start)(
        children
    )
    return EntropyVoting(terms, moments, None, epsilon, name="scores")([children, parents])
