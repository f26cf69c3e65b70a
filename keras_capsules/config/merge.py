"""The one merge of defaults, a resumed run, a recipe and settings into a run's config."""

import json
from collections.abc import Mapping
from typing import Any

from keras_capsules._types import StrPath
from keras_capsules.config.options import Settings, with_nones
from keras_capsules.config.recipe import Recipe
from keras_capsules.config.recipes import default_recipe, read_recipe

OWN_MODEL = "(not from the catalogue)"


class Config(Settings):
    """What a run is asked to do, which `run.json` keeps as `settings`.

    A field that is added here or to the recipe needs a default that gives the behaviour from
    before it existed. An older run then resumes with it.
    """

    data: str | None = None
    """A name or an absolute path. `None` stands for arrays in memory."""
    data_options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    model: str = OWN_MODEL
    preset: str | None = None
    model_options: dict[str, Any] = {}  # noqa: RUF012
    start_from: str | None = None
    recipe: Recipe = Recipe()
    loss: str | dict[str, Any] | None = None
    seed: int = 0
    data_contents: dict[str, str] = {}  # noqa: RUF012
    """With `architecture`, fingerprints that are filled in once the data and the model exist."""
    architecture: str = ""
    layer_options: str = ""
    """A fingerprint of the options that `architecture` does not see, such as a router's."""

    def plain(self) -> dict[str, Any]:
        """As JSON holds it. An object such as a layer is known by its class."""
        text = json.dumps(self.model_dump(), default=lambda value: type(value).__name__)
        return json.loads(text)

    def change_from(self, saved: Config) -> str | None:
        """Words for the first setting that differs, if any does."""
        unknown = {} if saved.layer_options else {"layer_options": ""}
        return _first_difference(saved.plain(), self.plain() | unknown)


def merge(
    saved: Config | None,
    recipe: Recipe | StrPath | None,
    settings: Mapping[str, Any],
    family: str,
    **chosen: Any,
) -> Config:
    """Settle a run's config. Settings override the recipe, and a resumed run fills what is left.

    Args:
        saved: The config of the run that is resumed.
        recipe: As `train` takes it.
        settings: Keys of the recipe, and keys that start with `model.` or `data.`.
        family: The name of the model, whose quick recipe is the default.
        **chosen: The fields of `Config` that are arguments of `train`.

    >>> config = merge(None, "entropy_voting", {"epochs": 3, "model.epsilon": 0.1}, "cnn")
    >>> config.recipe.epochs, config.recipe.batch_size, config.model_options
    (3, 32, {'epsilon': 0.1})
    """
    config, changes = Config(**chosen), by_owner(settings)
    if recipe is None:
        recipe = saved.recipe if saved else default_recipe(family, config.preset)
    elif not isinstance(recipe, Recipe):
        recipe = read_recipe(recipe, default_recipe(family, config.preset))
    recipe = recipe.replace(changes["recipe"])

    model_options = recipe.model_options.get(config.model, {})
    if saved and saved.model == config.model:
        model_options = model_options | saved.model_options
    data_options = saved.data_options if saved and saved.data == config.data else {}
    merged = {
        "recipe": recipe,
        "model_options": model_options | changes["model"],
        "data_options": data_options | changes["data"],
    }
    return config.model_copy(update=merged)


def by_owner(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The settings of the `recipe`, the `model` and the `data`, without their prefixes."""
    changes: dict[str, dict[str, Any]] = {"recipe": {}, "model": {}, "data": {}}
    for key, value in with_nones(settings).items():
        owner, dot, option = key.partition(".")
        if dot and owner in ("model", "data"):
            changes[owner][option] = value
        else:
            changes["recipe"][key] = value
    return changes


def _first_difference(old: Any, new: Any, key: str = "") -> str | None:
    if isinstance(old, dict) and isinstance(new, dict):
        found = (
            _first_difference(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
            for name in old | new
        )
        return next(filter(None, found), None)
    return None if old == new else f"{key} was {old!r} and is now {new!r}"
