"""A pretrained backbone: by its name, from a path, or as the user's own model."""

import inspect
import re
from pathlib import Path

import keras
from keras import layers

from keras_capsules._checks import suggestion
from keras_capsules._types import Tensor
from keras_capsules.layers import FeaturePooling
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.backbones.compact import GRID
from keras_capsules.models.blocks import BATCH_NORM_MOMENTUM
from keras_capsules.models.features import FEATURES
from keras_capsules.models.transfer import fresh_copy

type Backbone = keras.Layer | str | Path

BACKBONE_MAPS = 256
"""A child sees one map alone, so a learned projection first mixes a backbone's into this many."""

DROPOUT = 0.5
"""Of 500 features or more. Fewer have less to spare, and lose a smaller share."""

_APPLICATIONS = {
    name: each for name, each in vars(keras.applications).items() if inspect.isfunction(each)
}


def located(backbone: Backbone) -> keras.Layer | str:
    """A name as it is, and a path in full. DINOv2's weights are downloaded if they are missing."""
    if backbone == dinov2.NAME:
        dinov2.published_folder()
    elif not (isinstance(backbone, keras.Layer) or backbone in _APPLICATIONS):
        if not (path := Path(backbone).expanduser()).exists():
            hint = suggestion(backbone, [dinov2.NAME, *_APPLICATIONS])
            raise ValueError(f"The backbone {str(backbone)!r} is no known name, nor a path. {hint}")
        return str(path.resolve())
    return backbone


def backbone_maps(x: Tensor, backbone: Backbone) -> Tensor:
    """A backbone's output as feature maps, bounded in size and normalised."""
    x = _output_of(backbone, x, None if isinstance(backbone, keras.Layer) else 0)
    if len(x.shape) < 4:
        x = layers.Reshape((1, -1, x.shape[-1]), name="unpool")(x)
    if max(x.shape[1:3]) > GRID:
        x = layers.AveragePooling2D([-(-size // GRID) for size in x.shape[1:3]], name="pool")(x)
    x = layers.Conv2D(BACKBONE_MAPS, 1, use_bias=False, name="project")(x)
    return layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="backbone_norm")(x)


def backbone_features(x: Tensor, backbone: Backbone, fine_tune: int) -> Tensor:
    """A backbone's output as one vector. All but its last `fine_tune` blocks are frozen."""
    backbone = fresh_copy(backbone) if isinstance(backbone, keras.Layer) else backbone
    x = _output_of(backbone, x, fine_tune)
    x = FeaturePooling(midrange=_source(x).name == dinov2.MODEL_NAME, name=FEATURES)(x)
    return layers.Dropout(min(DROPOUT, x.shape[1] / 1000), name="dropout")(x)


def set_fine_tune(model: keras.Model, blocks: int) -> None:
    """Freeze all but the last blocks of the backbone in a model that has features."""
    _freeze(_source(model.get_layer(FEATURES).input), blocks)


def _source(x: Tensor) -> keras.Layer:
    return x._keras_history.operation


def _output_of(backbone: Backbone, x: Tensor, fine_tune: int | None) -> Tensor:
    """Without `fine_tune`, what was trainable stays so."""
    if isinstance(backbone := located(backbone), str):
        x, backbone = _opened(backbone, x)
    x = backbone(x)
    if len(getattr(x, "shape", ())) not in (2, 3, 4):
        raise ValueError(
            "A backbone must return one tensor: (batch, height, width, maps), "
            f"(batch, tokens, width) or (batch, features). Received: {x}"
        )
    if fine_tune is not None:
        _freeze(backbone, fine_tune)
    return x


def _opened(backbone: str, x: Tensor) -> tuple[Tensor, keras.Model]:
    """The pixels as that backbone takes them, and the backbone."""
    if Path(backbone).is_absolute() and Path(backbone).is_file():
        return x, keras.saving.load_model(backbone, compile=False, safe_mode=True)
    if x.shape[-1] == 1:
        x = layers.Concatenate(name="grey_to_rgb")([x] * 3)
    if x.shape[-1] != 3:
        raise ValueError(f"{backbone} takes grey or RGB images, not {x.shape[-1]} channels.")
    if backbone not in _APPLICATIONS:
        folder = dinov2.published_folder() if backbone == dinov2.NAME else Path(backbone)
        return x, dinov2.dinov2(x.shape[1:], folder)
    build = _APPLICATIONS[backbone]
    try:
        base = build(include_top=False, input_shape=x.shape[1:])
    except Exception as error:  # Keras reports a failed download as a bare Exception
        raise OSError(f"Keras cannot make {backbone} with its weights: {error}") from error
    prepare = vars(inspect.getmodule(build))["preprocess_input"]
    return prepare(x), base


def _freeze(backbone: keras.Layer, but: int) -> None:
    """A block is the layers whose names start alike, as `block7_` does, or else one layer."""
    weighted = [each for each in backbone._flatten_layers(recursive=False) if each.weights]
    weighted = weighted[1:] or weighted  # the first is the backbone itself
    blocks = [re.match(r".*?block_?\d+[a-z]?|.*", each.name) for each in weighted]
    names = [match[0] for match in blocks if match]
    counted = list(dict.fromkeys([name for name in names if "block" in name] or names))
    if not isinstance(but, int) or not 0 <= but <= len(counted):
        raise ValueError(f"`fine_tune` runs from 0 to {len(counted)} here. Received: {but!r}")
    backbone.trainable = but > 0
    for number, layer in enumerate(weighted if but else ()):
        late = number >= names.index(counted[-but])
        layer.trainable = late and not isinstance(layer, layers.BatchNormalization)
