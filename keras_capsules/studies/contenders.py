"""The models of a comparison, each with all that `train` is told about it."""

import difflib
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import keras

from keras_capsules._files import as_text
from keras_capsules._types import ImageShape
from keras_capsules.data import Data
from keras_capsules.models import list_models

Builder = Callable[[ImageShape, int], keras.Model]
Models = Iterable[str | Builder] | Mapping[str, str | Builder | Mapping[str, Any]]


class Contender(NamedTuple):
    """`model` is `None` for the data's default model."""

    label: str
    model: str | Builder | None
    settings: dict[str, Any]
    recipe: Any = None
    preset: str | None = None
    loss: Any = None

    @property
    def folder_name(self) -> str:
        """Safe on any file system, and different for each label."""
        name = re.sub(r"[^a-z0-9_]+", "-", self.label.lower()).strip("-")[:60]
        digest = hashlib.sha256(self.label.encode()).hexdigest()[:8]
        return name if name == self.label else f"{name or 'model'}-{digest}"

    def built(self, data: Data, seed: int) -> str | keras.Model | None:
        """What `train` takes as its model."""
        if not callable(self.model):
            return self.model
        keras.utils.set_random_seed(seed)
        if not isinstance(model := self.model(data.image_shape, data.num_classes), keras.Model):
            raise ValueError(f"A builder must return a Keras model. Received: {model!r}")
        return model


def contenders(models: Models, shared: Mapping[str, Any]) -> list[Contender]:
    """Read the `models` of `compare`. `shared` holds for each, unless it says otherwise."""
    if isinstance(models, str) or callable(models):
        raise ValueError(f"`models` must be a list or a dictionary. Received: {models!r}")
    if isinstance(models, Mapping):
        given = list(models.items())
    else:
        given = [(getattr(each, "__name__", str(each)), each) for each in models]
    if not given:
        raise ValueError("Give at least one model to compare.")
    found = [_contender(label, each, shared) for label, each in given]
    check_distinct([each.label for each in found])
    return found


def check_distinct(labels: Sequence[str]) -> None:
    """Runs are told apart by their labels."""
    for label in labels:
        if labels.count(label) > 1:
            raise ValueError(f"Two models are called {label!r}. Give each a label of its own.")


def _contender(label: str, given: Any, shared: Mapping[str, Any]) -> Contender:
    if not (isinstance(label, str) and label.strip() and label.isprintable()):
        raise ValueError(f"A label must be one line of text. Received: {label!r}")
    own = dict(given) if isinstance(given, Mapping) else {"model": given}
    if "validation" in own:
        raise ValueError(f"All models share one split, so {label} cannot set `validation`.")
    length = {"epochs", "steps"} if own.keys() & {"epochs", "steps"} else ()
    settings = {key: value for key, value in shared.items() if key not in length} | own
    named = difflib.get_close_matches(label, list_models(), cutoff=0.85)  # or meant to be
    model = settings.pop("model", label if named else None)
    if isinstance(model, keras.Layer) or not (isinstance(model, str | None) or callable(model)):
        raise ValueError(
            "Each seed needs a new model, so give a name, or a function of (image_shape, "
            f"num_classes) that builds one. Received: {model!r}"
        )
    arguments = {key: settings.pop(key, None) for key in ("recipe", "preset", "loss")}
    if callable(model) and "preset" not in own:
        arguments["preset"] = None
    return Contender(as_text(label), model, settings, **arguments)
