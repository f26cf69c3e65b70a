"""The control: an entropy model's stem under a dense layer."""

from collections.abc import Sequence

from keras import layers

from keras_capsules._checks import check_choice
from keras_capsules._types import Tensor
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.backbones.compact import compact_stem
from keras_capsules.models.backbones.given import Backbone, backbone_features
from keras_capsules.models.blocks import average_positions, classify
from keras_capsules.models.papers.entropy_capsnet import FILTERS, KERNELS, paper_stem

PRESETS: dict[str, dict] = {"mnist": {}, "smallnorb": {"strides": (1, 1, 1, 2)}}


def cnn(
    x: Tensor,
    num_classes: int,
    stem: str = "entropy_capsnet",
    strides: Sequence[int] = (1, 1, 1, 1),
    filters: Sequence[int] = FILTERS,
    kernels: Sequence[int] = KERNELS,
    width: int = 32,
    depth: int = 1,
    residual: bool = False,
    detail: int | None = None,
    pool: bool = False,
    backbone: Backbone | None = None,
    fine_tune: int = 0,
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """Each option shapes the stem of the model that has it."""
    check_choice("stem", stem, ("entropy_capsnet", "entropy_compact", "entropy_photo"))
    if stem != "entropy_photo" and (backbone is not None or fine_tune):
        raise ValueError("`backbone` and `fine_tune` need the stem 'entropy_photo'.")
    if stem == "entropy_photo":
        x = backbone_features(x, backbone or dinov2.NAME, fine_tune)
    elif stem == "entropy_capsnet":
        x = paper_stem(x, strides, filters, kernels)
    else:
        x = compact_stem(x, width, depth, residual, detail)
    x = average_positions(x) if pool and len(x.shape) == 4 else x
    start = "zeros" if stem == "entropy_photo" else "glorot_uniform"  # level, as its voting head is
    x = layers.Flatten(name="flatten")(x)
    scores = layers.Dense(num_classes, kernel_initializer=start, name="scores")(x)
    return classify(scores, classifier_activation)
