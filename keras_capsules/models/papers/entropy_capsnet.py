"""The model of "Entropy Voting Between Capsules"."""

from collections.abc import Sequence

from keras_capsules._types import Tensor
from keras_capsules.layers import DepthwiseCapsule
from keras_capsules.models.blocks import classify, conv_relu_norm, require_side, smallest_side
from keras_capsules.models.heads.voting import voting_head
from keras_capsules.ops.entropy import TERMS

FILTERS = (32, 32, 64, 128)
KERNELS = (5, 5, 7, 7)
CAPSULE_KERNEL = 4

PRESETS: dict[str, dict] = {
    "mnist": {},
    "smallnorb": {"strides": (1, 1, 1, 2), "capsule_strides": 4},
}


def entropy_capsnet(
    x: Tensor,
    num_classes: int,
    strides: Sequence[int] = (1, 1, 1, 1),
    capsule_strides: int = 2,
    filters: Sequence[int] = FILTERS,
    kernels: Sequence[int] = KERNELS,
    center: bool = True,
    terms: Sequence[str] = TERMS,
    moments: str = "lognormal",
    epsilon: float = 1e-4,
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """Four convolutions, child and parent capsules, and entropy voting."""
    children = DepthwiseCapsule(8, CAPSULE_KERNEL, capsule_strides, name="child_capsules")(
        paper_stem(x, strides, filters, kernels)
    )
    scores = voting_head(children, num_classes, center, terms, moments, epsilon)
    return classify(scores, classifier_activation)


def paper_stem(
    x: Tensor,
    strides: Sequence[int],
    filters: Sequence[int] = FILTERS,
    kernels: Sequence[int] = KERNELS,
) -> Tensor:
    """The four convolutions. The default sizes give the paper's parameter counts."""
    require_side(x, smallest_side(kernels, strides, CAPSULE_KERNEL))
    for index, block in enumerate(zip(filters, kernels, strides, strict=True), start=1):
        x = conv_relu_norm(x, index, *block)
    return x
