"""How `run.json` knows a run's data, model and loss. Stored runs depend on these exact values."""

import math
import zlib
from typing import Any

import keras
import numpy as np

from keras_capsules.config import Recipe
from keras_capsules.data import Data, Split
from keras_capsules.data.splits import evenly_spread
from keras_capsules.models.features import backbone_weights, is_frozen
from keras_capsules.ops import class_indicators
from keras_capsules.tasks.objective import Loss, choose_objective

_INCIDENTAL = {"name", "shared_object_id", "build_config", "module", "code", "closure"}


def data_contents(data: Data) -> dict[str, str]:
    """The size and checksum of each split, and a checksum of the class names."""
    splits = {name: contents(split) for name, split in data.splits.items()}
    return splits | {"class_names": f"checksum {_checksum(data.class_names)}"}


def contents(split: Split) -> str:
    """Changes when any pixel or label does."""
    return f"{len(split)} images, checksum {split.checksum()}"


def architecture(model: keras.Model) -> str:
    """Sums up the layers' kinds, options and shapes, but not their names, which count up."""

    def options(layer: keras.Layer) -> list[Any]:
        config = {} if isinstance(layer, keras.Model) else layer.get_config()
        return [value for key, value in config.items() if key != "name" and np.isscalar(value)]

    kinds = [(type(layer).__name__, options(layer)) for layer in model.layers]
    shapes = [(tuple(each.shape), each.trainable) for each in model.weights]
    frozen = backbone_weights(model) if is_frozen(model) else None  # stored features depend on them
    values = [zlib.crc32(each.numpy().tobytes()) for each in frozen or ()]
    return f"{model.count_params()} parameters, checksum {_checksum((kinds, shapes, *values))}"


def loss_sample(loss: Loss, model: keras.Model, recipe: Recipe, train: Split) -> float:
    """A user's loss on a fixed batch. Its name says too little: every lambda has the same one."""
    labels = train.targets(evenly_spread(len(train), recipe.batch_size))
    count, classes = len(labels), model.output_shape[-1]
    scores = 0.5 + 0.49 * np.sin(np.arange(count * classes, dtype="float32")).reshape(count, -1)
    labels = class_indicators(labels, classes) if recipe.augment.mixes else labels
    batch = map(keras.ops.convert_to_tensor, (labels, scores))
    values = choose_objective(model, recipe, loss).loss(*batch)
    return float(np.nan_to_num(float(keras.ops.mean(values))))


def loss_change(old: float | None, new: float | None) -> str | None:
    """Words for two such samples that differ by more than rounding, if both are known."""
    if old is None or new is None or math.isclose(old, new, rel_tol=1e-5):
        return None
    return f"the loss is another one. On a fixed batch it gave {old:g} and now gives {new:g}"


def layer_options(model: keras.Model) -> str:
    """Sums up every layer's whole config, however deep, but for names and the code of lambdas."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            keys = sorted(value.keys() - _INCIDENTAL, key=str)
            return [(key, plain(value[key])) for key in keys]
        if isinstance(value, list | tuple):
            return [*map(plain, value)]
        return value if value is None or np.isscalar(value) else type(value).__name__

    layers = (each for each in model._flatten_layers() if not isinstance(each, keras.Model))
    return f"checksum {_checksum([plain(each.get_config()) for each in layers])}"


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
