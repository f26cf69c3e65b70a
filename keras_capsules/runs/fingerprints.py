"""How `run.json` recognises a run's data and model. Stored runs depend on these exact texts."""

import zlib
from typing import Any

import keras
import numpy as np

from keras_capsules.data import Data, Split
from keras_capsules.models.features import backbone_weights, is_frozen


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


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
