"""Entropy voting on a pretrained backbone, for photos."""

from collections.abc import Sequence

from keras import layers

from keras_capsules._types import Tensor
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.backbones.given import Backbone, backbone_features
from keras_capsules.models.blocks import classify
from keras_capsules.models.heads.voting import voting_head
from keras_capsules.ops.entropy import TERMS

PRESETS: dict[str, dict] = {"mnist": {}}

CHILDREN, DIM = 192, 4
"""A new parent reads little but each child's sum, so many classes need many children."""

GAIN = 0.6
"""Starts the children where the softplus bends little. Much less is too slow for many classes."""


def entropy_photo(
    x: Tensor,
    num_classes: int,
    backbone: Backbone = dinov2.NAME,
    fine_tune: int = 0,
    center: bool = True,
    terms: Sequence[str] = TERMS,
    moments: str = "lognormal",
    epsilon: float = 1e-4,
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """A learned projection turns the backbone's features into the child capsules."""
    x = backbone_features(x, backbone, fine_tune)
    x = layers.Rescaling(GAIN, name="gain")(x)
    x = layers.Dense(CHILDREN * DIM, "softplus", kernel_initializer="orthogonal", name="project")(x)
    children = layers.Reshape((CHILDREN, DIM), name="child_capsules")(x)
    scores = voting_head(children, num_classes, center, terms, moments, epsilon, level=True)
    return classify(scores, classifier_activation)
