"""How `run.json` recognises a run's data and model. Stored runs depend on these exact texts."""

import zlib
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_capsules.data import Data, Split


def data_contents(data: Data) -> dict[str, str]:
    """The size and checksum of each split, and a checksum of the class names."""
    splits = {"train": data.train, "validation": data.validation, "test": data.test}
    return {
        name: f"{len(split)} images, checksum {split.checksum()}"
        for name, split in splits.items()
        if split
    } | {"class_names": f"checksum {_checksum(data.class_names)}"}


def is_training_split(split: Split, contents: Mapping[str, str]) -> bool:
    """Whether a split has the pixels and labels of the training split in `contents`."""
    return contents["train"].endswith(split.checksum())


def architecture(model: keras.Model) -> str:
    """Sums up the layers' kinds, options and shapes, but not their names, which count up."""

    def options(layer: keras.Layer) -> list[Any]:
        config = {} if isinstance(layer, keras.Model) else layer.get_config()
        return [value for key, value in config.items() if key != "name" and np.isscalar(value)]

    kinds = [(type(layer).__name__, options(layer)) for layer in model.layers]
    shapes = [(tuple(each.shape), each.trainable) for each in model.weights]
    return f"{model.count_params()} parameters, checksum {_checksum((kinds, shapes))}"


def first_difference(old: Any, new: Any, key: str = "") -> str | None:
    """Words for the first setting that differs, if any does."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = (
            first_difference(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
            for name in old | new
        )
        return next(filter(None, found), None)
    return None if old == new else f"{key} was {old!r} and is now {new!r}"


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
