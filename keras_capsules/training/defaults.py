"""The model, the recipe and the decoding that a run gets when it names none."""

from collections.abc import Mapping
from typing import Any

import keras

from keras_capsules.config.merge import Config
from keras_capsules.data import Data
from keras_capsules.data.images import DEFAULT_SIDE, PHOTO_FRAMING
from keras_capsules.data.sources.choice import MADE_FROM, Source
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.catalogue import is_for_photos
from keras_capsules.models.features import has_features, is_frozen
from keras_capsules.runs import Run

DISTORTIONS = ("scale", "rotation", "shear", "shift")
"""A default recipe goes without these where they are what the novel test holds back."""


def default_model(data: Data | Source, options: Mapping[str, Any]) -> str:
    """`entropy_photo` is for a user's own images that are in colour or large, and not stereo."""
    if isinstance(data, Data):
        name, found = data.source, None if data.published else data.survey
        options = data.options
    else:
        name, found = data.name, data.survey(options)
    if "mnist" in (name, MADE_FROM.get(name or "")):
        return "entropy_capsnet"
    if found is None or "cameras" in options or options.get("framing") == "ink":
        return "entropy_compact"
    photos = found.channels == 3 or (found.channels == 1 and found.side > DEFAULT_SIDE)
    return "entropy_photo" if photos else "entropy_compact"


def alternative(config: Config, data: Data) -> str:
    """Words on the other model that a user's own images could have."""
    if config.model == "entropy_photo":
        return "on a pretrained backbone; the model entropy_compact trains from scratch"
    own = not data.published and data.image_shape[2] in (1, 3)
    if config.model == "entropy_compact" and own and not config.model_options.get("backbone"):
        return "from scratch; the model entropy_photo starts from a pretrained backbone"
    return ""


def family(model: str | keras.Model, options: Mapping[str, Any]) -> str:
    """The name under which a model's default recipe stands."""
    if isinstance(model, str):
        name, photo, frozen = model, is_for_photos(model, options), not options.get("fine_tune")
    else:
        name, photo = model.name, has_features(model)
        frozen = not options["fine_tune"] if "fine_tune" in options else is_frozen(model)
    return name if not photo else "entropy_photo" if frozen else "entropy_photo_fine_tune"


def for_known_classes(config: Config, earlier: Run, data: Data) -> Config:
    """A rate that suits new class layers undoes trained ones. Photo models keep their own."""
    if earlier.class_names != data.class_names or has_features(earlier.model):
        return config
    recipe = config.recipe.replace(learning_rate=config.recipe.learning_rate / 10)
    return config.model_copy(update={"recipe": recipe})


def decoding(config: Config, model: object, earlier: Run | None) -> dict[str, Any]:
    """The data options that fit image files to a model."""
    options: dict[str, Any] = {}
    if photo := is_for_photos(config.model, config.model_options):
        options["image_size"] = dinov2.SIDE
    elif isinstance(model, keras.Model):
        photo = has_features(model)
        shape: Any = getattr(model, "input_shape", ()) if model.built else ()
        if len(shape) == 4 and None not in shape[1:]:
            options = {"image_size": shape[1:3], "channels": shape[3]}
    framing = earlier.framing if earlier else PHOTO_FRAMING if photo else "stretch"
    return options if framing == "stretch" else options | {"framing": framing}
