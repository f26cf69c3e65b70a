"""Settling all that a comparison's runs need, before the first of them trains."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras

from keras_capsules._types import StrPath
from keras_capsules.config.merge import Config
from keras_capsules.data import Data
from keras_capsules.data.sources.choice import Source
from keras_capsules.studies.contenders import Contender
from keras_capsules.studies.shared_split import fingerprint, split_once
from keras_capsules.tasks.objective import choose_objective
from keras_capsules.training import Devices, defaults, plan
from keras_capsules.training.callbacks import checked_callbacks
from keras_capsules.training.division import divide
from keras_capsules.training.features import on_stored_features
from keras_capsules.training.trainer import Trainer


class Entry(NamedTuple):
    """A contender that is known to build and compile on its data."""

    contender: Contender
    data: Data
    config: Config
    parameters: int
    split: str

    @property
    def stored_config(self) -> Config:
        """Without its paths. The checksums stand for the data."""
        name = self.config.data and Path(self.config.data).name
        return self.config.model_copy(update={"data": name, "data_options": {}})


class Loader:
    """Loads and splits the data once for each way in which the models need it decoded."""

    def __init__(self, data: Data | StrPath | None, validation: float) -> None:
        self.given, self.validation = data, validation
        self.loaded: dict[str, Data] = {}

    def __call__(self, config: Config) -> Data:
        options: Mapping[str, Any] = config.data_options
        source = self.given if isinstance(self.given, Data) else Source.find(self.given)
        if isinstance(source, Source) and source.has_files:
            options = defaults.decoding(config, None, None) | config.data_options
        if (key := json.dumps(options, sort_keys=True, default=str)) not in self.loaded:
            data = source if isinstance(source, Data) else source.load(options)
            self.loaded[key] = split_once(data, self.validation)
        return self.loaded[key]


def settle(contender: Contender, load: Loader) -> Entry:
    """Take the steps of `train` up to its first batch, which raise whatever it would refuse."""
    _, model, settings, recipe, preset, loss = contender

    def settled(data: Any, model: Any, settings: Mapping[str, Any]) -> Config:
        return plan.settle_config(data, model, recipe, 0, preset, loss, settings, None, None)

    # A builder needs the data's shape, so until that is known the plain CNN stands in for it.
    first = settled(load.given, "cnn" if callable(model) else model, settings)
    data = load(first)
    rest = {key: value for key, value in settings.items() if not key.startswith("data.")}
    rest["validation"] = load.validation if data.validation else 0.0
    contender = contender._replace(model=model or first.model, settings=rest)
    config = settled(data, given := contender.built(data, 0), rest)
    if isinstance(given, keras.Model):
        again: Any = contender.built(data, 1)
        if {*map(id, given.trainable_weights)} & {*map(id, again.trainable_weights)}:
            raise ValueError("A builder must make new layers each time, or seeds would share them.")
    built = plan.build_model(config, data, given, None)
    config = plan.fingerprinted(config, data, built)
    whole = plan.Plan(config, data, divide(config, data, built, None), built)
    if {"test", "novel"} & data.splits.keys() - whole.division.scored.keys():
        raise ValueError(" ".join(["No test image is left to score.", *whole.division.notes]))
    objective = choose_objective(built, config.recipe, loss)
    Trainer(on_stored_features(whole) or whole, objective, Devices())
    checked_callbacks((), whole)
    return Entry(contender, data, config, built.count_params(), fingerprint(whole.division))
