"""Settling what a run trains, on what and how, from arguments and defaults."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import keras

from keras_capsules._checks import check_choice, check_images_fit
from keras_capsules._types import StrPath
from keras_capsules.data import Data, Split, load_data
from keras_capsules.data.sources import OPTION_TYPES, SAMPLE, locate
from keras_capsules.models import create_model, list_models, list_presets, with_new_classes
from keras_capsules.models.catalogue import option_types
from keras_capsules.training import fingerprints
from keras_capsules.training.changes import Changes, typed
from keras_capsules.training.folder import RunFolder
from keras_capsules.training.pretrained import reference_to
from keras_capsules.training.recipe import Recipe
from keras_capsules.training.recipes import default_recipe, read_recipe
from keras_capsules.training.run import Run, load_run

OWN_MODEL = "(not from the catalogue)"


@dataclasses.dataclass(frozen=True)
class Plan:
    """Everything that decides a run's result."""

    data: Data
    train: Split
    validation: Split | None
    model: keras.Model
    recipe: Recipe
    seed: int
    settings: dict[str, Any]
    """What `run.json` records, and what a resumed run must match."""


def make_plan(
    data: Data | StrPath | None,
    model: str | keras.Model | None,
    recipe: Recipe | StrPath | None,
    seed: int | None,
    preset: str | None,
    changes: Changes,
    start_from: StrPath | None,
    saved: Mapping[str, Any],
) -> Plan:
    """Fill what `train` was not given from a resumed run's `saved` settings, or by default."""
    start_from = start_from or saved.get("start_from")
    if start_from and model is not None:
        raise ValueError("A run that starts from an earlier one takes its model: give only one.")
    earlier = load_run(start_from) if start_from else None
    seed = _seed(seed, saved, earlier)

    source = data.source if isinstance(data, Data) else locate(data or saved.get("data"))[0]
    data_name = "mnist" if source == SAMPLE else source
    given = earlier.model if earlier else model or _default_model(data_name, saved)
    name = given if isinstance(given, str) else given.name
    options = changes.model
    if isinstance(given, str):
        known = data_name in list_presets(name)
        preset = preset or saved.get("preset") or (data_name if known else None)
        options = typed("model", options, option_types(name))
    elif preset or options:
        raise ValueError("Presets and model options apply only to a model that is given by name.")
    recipe = _recipe(recipe or saved.get("recipe"), default_recipe(name, preset), changes.recipe)

    data = _data(data if isinstance(data, Data) else source, given, changes.data, saved)
    train, validation = _splits(data, recipe, seed, earlier)

    keras.utils.set_random_seed(seed)
    if isinstance(given, str):
        kept = saved.get("model_options", {}) if name == saved.get("model") else {}
        of_recipe = typed("model", recipe.model_options.get(name, {}), option_types(name))
        options = of_recipe | kept | options
        built = create_model(name, data.image_shape, data.num_classes, preset, **options)
    elif earlier and earlier.class_names != data.class_names:
        built = with_new_classes(given, data.num_classes)
    else:
        built = _functional(given, data)
    _check_fit(built, data)

    settings = {
        "data": source,
        "data_options": data.options,
        "data_contents": fingerprints.data_contents(data),
        "model": name if isinstance(given, str) else OWN_MODEL,
        "preset": preset,
        "model_options": options,
        "start_from": earlier and reference_to(earlier.path),
        "recipe": recipe.model_dump(),
        "seed": seed,
        "architecture": fingerprints.architecture(built),
    }
    plain = json.loads(json.dumps(settings, default=lambda value: type(value).__name__))
    return Plan(data, train, validation, built, recipe, seed, plain)


def _seed(seed: int | None, saved: Mapping[str, Any], earlier: Run | None) -> int:
    if seed is None:  # an earlier run's seed keeps its training images out of the validation share
        seed = saved.get("seed", earlier.record["seed"] if earlier else 0)
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise ValueError(f"The seed must be an integer from 0 to {2**32 - 1}. Received: {seed!r}")
    return seed


def _data(
    source: Data | str | None,
    model: str | keras.Model,
    changes: Mapping[str, Any],
    saved: Mapping[str, Any],
) -> Data:
    options = typed("data", changes, OPTION_TYPES)
    if isinstance(source, Data):
        if options:
            raise ValueError("Data options apply only to data that is given by its name or path.")
        return source
    fitted = _decoding_for(model) if locate(source)[1] == "folder" else {}
    kept = saved.get("data_options", {}) if source == saved.get("data") else {}
    return load_data(source, **fitted | kept | options)


def _default_model(data_name: str | None, saved: Mapping[str, Any]) -> str:
    if saved.get("model") == OWN_MODEL:
        raise ValueError("This run trains a model of your own: give it to `train` again.")
    return saved.get("model", "entropy_capsnet" if data_name == "mnist" else "entropy_compact")


def _recipe(given: Any, default: Recipe, changes: Mapping[str, Any]) -> Recipe:
    if isinstance(given, Recipe | dict):
        recipe = Recipe.model_validate(given)
    else:
        recipe = default if given is None else read_recipe(given, default)
    recipe = recipe.replace(changes)
    for name in recipe.model_options:
        check_choice("model", name, list_models())
    return recipe


def _splits(
    data: Data, recipe: Recipe, seed: int, earlier: Run | None
) -> tuple[Split, Split | None]:
    if data.validation is not None:
        return data.train, data.validation
    seen = None
    if earlier and data.train.paths is not None:
        seen = RunFolder(earlier.path).listed(data.train.paths, "train")
    return data.train.hold_out(recipe.validation, seed, seen)


def _decoding_for(model: str | keras.Model) -> dict[str, Any]:
    """Image files are decoded to the size of a model that exists already."""
    shape: Any = model.input_shape if isinstance(model, keras.Function) else ()
    if len(shape) != 4 or None in shape[1:]:
        return {}
    return {"image_size": shape[1:3], "channels": shape[3]}


def _functional(model: keras.Model, data: Data) -> keras.Model:
    if isinstance(model, keras.Function) or (isinstance(model, keras.Sequential) and model.built):
        return model
    images = keras.Input(data.image_shape)
    return keras.Model(images, model(images), name=f"{model.name}_on_images")


def _check_fit(model: keras.Model, data: Data) -> None:
    check_images_fit(model.input_shape[1:], data.image_shape)
    if model.output_shape != (None, data.num_classes):
        raise ValueError(
            f"The model must give one score for each of the {data.num_classes} classes. "
            f"Its output has shape {model.output_shape}."
        )
