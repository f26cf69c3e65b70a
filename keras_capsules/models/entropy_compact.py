"""Our own entropy-voting model: light, and for images of any size."""

from collections.abc import Sequence

from keras_capsules._types import Tensor
from keras_capsules.models.backbones.compact import compact_stem
from keras_capsules.models.backbones.given import Backbone, backbone_maps
from keras_capsules.models.blocks import average_positions, classify, window_children
from keras_capsules.models.heads.voting import voting_head
from keras_capsules.ops.entropy import TERMS

PRESETS: dict[str, dict] = {
    "mnist": {},
    "cifar10": {},
    "smallnorb": {"resize": 48, "standardize": True},
}


def entropy_compact(
    x: Tensor,
    num_classes: int,
    width: int = 32,
    depth: int = 1,
    residual: bool = False,
    detail: int | None = None,
    backbone: Backbone | None = None,
    pool: bool = False,
    center: bool = True,
    terms: Sequence[str] = TERMS,
    moments: str = "lognormal",
    epsilon: float = 1e-4,
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """A stem of 3x3 convolutions, or a backbone, under at most 2x2 windows of child capsules."""
    if backbone is None:
        x = compact_stem(x, width, depth, residual, detail)
    else:
        x = backbone_maps(x, backbone)
    x = average_positions(x) if pool else x
    scores = voting_head(window_children(x), num_classes, center, terms, moments, epsilon)
    return classify(scores, classifier_activation)
