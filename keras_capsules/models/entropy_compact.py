"""Our own entropy-voting model: light, and for images of any size."""

from collections.abc import Sequence

import keras
from keras import layers

from keras_capsules._checks import check_counts
from keras_capsules._types import Tensor
from keras_capsules.layers import DepthwiseCapsule
from keras_capsules.models.blocks import BATCH_NORM_MOMENTUM, classify, conv_relu_norm
from keras_capsules.models.entropy_capsnet import voting_head
from keras_capsules.ops.entropy import TERMS

PRESETS: dict[str, dict] = {
    "mnist": {},
    "cifar10": {},
    "smallnorb": {"resize": 48, "standardize": True},
}

GRID = 8
"""The stem shrinks the image until neither side is longer than this."""

MAX_MAPS = 256
"""A backbone with more feature maps is projected down to this many."""


def entropy_compact(
    x: Tensor,
    num_classes: int,
    width: int = 32,
    backbone: keras.Model | None = None,
    center: bool = True,
    terms: Sequence[str] = TERMS,
    moments: str = "lognormal",
    epsilon: float = 1e-4,
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """A stem of 3x3 convolutions, or a backbone, under at most 2x2 windows of child capsules."""
    x = compact_stem(x, width) if backbone is None else backbone_features(x, backbone)
    strides = [max(size // 3, 1) for size in x.shape[1:3]]
    kernel = [max(size - stride, 1) for size, stride in zip(x.shape[1:3], strides, strict=True)]
    children = DepthwiseCapsule(8, kernel, strides, name="child_capsules")(x)
    scores = voting_head(children, num_classes, center, terms, moments, epsilon)
    return classify(scores, classifier_activation)


def compact_stem(x: Tensor, width: int) -> Tensor:
    """Convolutions that end in `4 * width` maps of at most `GRID` x `GRID`."""
    check_counts(width=width)
    halvings = ((max(x.shape[1:3]) - 1) // GRID).bit_length()
    early = [(width, 2)] * (halvings - 2) or [(width, 1)]
    late = [(2 * width, 1 + (halvings >= 2)), (2 * width, 1), (4 * width, 1 + (halvings >= 1))]
    for index, (filters, stride) in enumerate(early + late, start=1):
        x = conv_relu_norm(x, index, filters, 3, stride, padding="same")
    return x


def backbone_features(x: Tensor, backbone: keras.Model) -> Tensor:
    """A backbone's feature maps or pooled features, bounded in size and normalised."""
    x = backbone(x)
    if len(getattr(x, "shape", ())) not in (2, 4):
        raise ValueError(
            "A backbone must return one tensor, (batch, height, width, maps) or (batch, features). "
            f"Received: {x}"
        )
    if len(x.shape) == 2:
        x = layers.Reshape((1, 1, -1), name="unpool")(x)
    if max(x.shape[1:3]) > GRID:
        x = layers.AveragePooling2D([-(-size // GRID) for size in x.shape[1:3]], name="pool")(x)
    if x.shape[-1] > MAX_MAPS:
        x = layers.Conv2D(MAX_MAPS, 1, use_bias=False, name="project")(x)
    return layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="backbone_norm")(x)
