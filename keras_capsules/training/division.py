"""What a run does with each image of its data."""

from itertools import pairwise
from typing import NamedTuple

import keras
import numpy as np

from keras_capsules.config.merge import Config
from keras_capsules.data import Data, Split
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.partition import HeldOut, disputes, held_out, with_validation
from keras_capsules.runs import format_1
from keras_capsules.runs.folder import RunFolder
from keras_capsules.runs.history import history_of, read_history


class Division(NamedTuple):
    """The images that train, those that are scored, and what the user should know of the rest."""

    manifest: Manifest
    train: Split
    scored: dict[str, HeldOut]
    """The validation and test images, where any are left."""
    notes: list[str]
    unchecked: list[str]

    @property
    def splits(self) -> list[Split]:
        return [self.train, *(each.images for each in self.scored.values())]


def divide(config: Config, data: Data, start: keras.Model, resumed: RunFolder | None) -> Division:
    """Draw the validation split, once for the life of a run, and keep seen images out of scores."""
    if resumed and resumed.read_record()["format_version"] > 1:
        manifest, unchecked = read_history(resumed)
    else:
        seen, unchecked = history_of(start, [data.train]).inherited()
        manifest = Manifest.joined(Manifest.of(data.splits), seen)
        if resumed:
            manifest = format_1.with_its_validation(resumed, config, manifest)
        else:
            together = data.train.groups, data.train.labels if data.multi_label else None
            manifest = with_validation(manifest, config.recipe.validation, config.seed, *together)

    # The manifest's first rows are those of the data's splits, in their order.
    edges = pairwise(np.cumsum([0, *(len(each.labels) for each in data.splits.values())]))
    parts = {name: manifest[slice(*each)] for name, each in zip(data.splits, edges, strict=True)}
    drawn = parts["train"].splits == "validation"
    train = data.train.subset(np.flatnonzero(~drawn)) if drawn.any() else data.train
    scored = {}
    if drawn.any():
        aside = held_out("validation", data.train, parts["train"], manifest, wanted=drawn)
        scored["validation"] = aside
    for name in list(parts)[1:]:
        scored[name] = held_out(name, data.splits[name], parts[name], manifest, data.published)
    own = [part.moved(True, name) for name, part in parts.items()]
    notes = [*data.notes, *([] if data.published else disputes(Manifest.joined(*own))), *unchecked]
    notes += [note for each in scored.values() for note in each.notes]
    if config.recipe.validation and "validation" not in scored:
        notes.append(
            "No image is left to validate on: each was seen before, or is its class's last."
        )
    scored = {name: each for name, each in scored.items() if len(each.images)}
    return Division(manifest, train.for_training(), scored, notes, unchecked)
