"""A backbone that the user brings."""

import keras
from keras import layers

from keras_capsules._types import Tensor
from keras_capsules.models.backbones.compact import GRID
from keras_capsules.models.blocks import BATCH_NORM_MOMENTUM

BACKBONE_MAPS = 256
"""A child sees one map alone, so a learned projection first mixes a backbone's into this many."""


def backbone_features(x: Tensor, backbone: keras.Layer) -> Tensor:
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
    x = layers.Conv2D(BACKBONE_MAPS, 1, use_bias=False, name="project")(x)
    return layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="backbone_norm")(x)
