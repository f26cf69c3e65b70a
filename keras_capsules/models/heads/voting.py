"""The head of "Entropy Voting Between Capsules"."""

from collections.abc import Sequence

from keras_capsules._types import Tensor
from keras_capsules.layers import EntropyVoting, TransposeConv3DParent
from keras_capsules.models.transfer import level_classes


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
    layer = TransposeConv3DParent(num_classes, center=center, name="class_capsules")
    parents = layer(children)
    if level:
        level_classes(layer)
    return EntropyVoting(terms, moments, None, epsilon, name="scores")([children, parents])
