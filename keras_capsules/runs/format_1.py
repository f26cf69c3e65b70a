"""What later formats record, worked out for a run of format 1."""

import csv
import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_capsules._files import as_text
from keras_capsules.config.merge import Config
from keras_capsules.data import Data, Split
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.partition import draw
from keras_capsules.data.sources.choice import SAMPLE, Source
from keras_capsules.data.sources.files import read_files
from keras_capsules.models import create_model
from keras_capsules.runs.fingerprints import contents
from keras_capsules.runs.folder import CHECKPOINT, FILE_LIST, RunFolder
from keras_capsules.tasks.scores import declared_scores

_REPLACED: dict[str | None, dict[str, Any]] = {
    "entropy_compact_cifar10": {"width": 64, "depth": 2},
}
"""The options that these pretrained models had in format 1, whose runs kept no copy of them."""


def upgraded(folder: RunFolder, record: dict[str, Any]) -> dict[str, Any]:
    """The record with what format 2 adds. That of a later format is returned as it is."""
    if record["format_version"] > 1:
        return record
    settings, rows = record["settings"], _file_list(folder)
    options, source = settings["data_options"], settings["data"]
    parts = [(row["path"].split("/"), row["label"].lstrip("'")) for row in rows]
    if any(len(path) > 2 for path, _ in parts) and all(path[0] == name for path, name in parts):
        options = options | {"nested": True}  # it took the outer folders for classes
    arrays = source is None or (Path(source).is_absolute() and not rows)
    return record | {
        "settings": settings | {"data_options": options},
        "pixel_scale": {"white": None if arrays else 255},
        "decay_period": settings["recipe"]["evaluate_every"],
        "began_in_format": 1,
    }


def mark(record: Mapping[str, Any]) -> dict[str, Any]:
    """What a resumed run's new record keeps of its origin."""
    return {key: record[key] for key in record.keys() & {"began_in_format"}}


def as_it_was_read(data: Data, record: dict[str, Any]) -> Data:
    """Format 1 passed over validation images under names such as `x_valid`."""
    ignored = mark(record) and "validation" not in record["settings"]["data_contents"]
    from_npz = data.validation and data.validation.paths is None
    return dataclasses.replace(data, validation=None) if ignored and from_npz else data


def as_it_started(folder: RunFolder, config: Config, model: keras.Model) -> keras.Model:
    """A run's checkpoint has all its weights, and needs the layers that its start then had."""
    if config.start_from not in _REPLACED or not (folder.path / CHECKPOINT).exists():
        return model
    shape = model.input_shape[1:], model.output_shape[-1]
    return create_model(model.name, *shape, **_REPLACED[config.start_from])


def allowing(saved: Config, config: Config, model: keras.Model) -> Config:
    """The saved config, with the changes that a resumed run of format 1 cannot avoid."""
    if saved.loss is None and declared_scores(model).kind is None:  # format 1 guessed the loss
        saved = saved.model_copy(update={"loss": config.loss})
    if saved.start_from in _REPLACED:  # without a checkpoint, it starts from the present model
        saved = saved.model_copy(update={"architecture": config.architecture})
    return saved


def with_its_validation(folder: RunFolder, config: Config, listed: Manifest) -> Manifest:
    """Set aside what the run did. It drew from the rows, and took no notice of copies."""
    if "validation" in config.data_contents:
        return listed
    train, drawn = listed.part("train"), np.zeros(len(listed), bool)
    if rows := _file_list(folder):
        held = np.isin(train.paths, [row["path"] for row in rows if row["split"] == "validation"])
    else:
        each, none = np.arange(len(train)), np.zeros(len(train), bool)
        held = draw(train.targets, config.recipe.validation, config.seed, each, none)
    drawn[listed.splits == "train"] = held
    return listed.moved(drawn, "validation")


def manifest(
    folder: RunFolder, record: dict[str, Any], at_hand: Iterable[Split]
) -> tuple[Manifest, list[str]]:
    """The run's images as far as they can be found again, and a note on what cannot be checked.

    Args:
        folder: The run's.
        record: Its `run.json`.
        at_hand: Splits in memory, one of which may be its training split.
    """
    config = Config(**record["settings"])
    older = f"{folder.path} is from before runs stored what their images hold."
    if rows := _file_list(folder):
        return _listed_files(rows, Path(config.data or ""), record["image_shape"], older)
    for split in (*at_hand, *_stored_training_split(config)):
        if contents(split) == config.data_contents["train"]:
            return with_its_validation(folder, config, Manifest.of({"train": split})), []
    note = f"{older} Its training data is not at hand, so overlap with it could not be checked."
    return Manifest.of_paths([], "train"), [note]


def _listed_files(
    rows: list[dict[str, str]], root: Path, shape: list[int], older: str
) -> tuple[Manifest, list[str]]:
    parts = []
    for split in ("train", "validation"):
        paths = [row["path"] for row in rows if row["split"] == split]
        if files := [root / path for path in paths if (root / path).is_file()]:
            found = read_files(root, files, np.zeros(len(files), int), shape[:2], shape[2])
            parts.append(Manifest.of({split: found}))
        parts.append(Manifest.of_paths([p for p in paths if not (root / p).is_file()], split))
    joined = Manifest.joined(*parts)
    note = f"{older} Its listed files were read again; changes to them could not be checked."
    if gone := int((~joined.hashes.any(axis=1)).sum()):
        note += f" {gone:,} are gone from {root}, and were matched by folder and name alone."
    return joined, [note]


def _stored_training_split(config: Config) -> list[Split]:
    """From a file that still opens. Nothing is downloaded for this."""
    if config.data != SAMPLE and not (config.data and Path(config.data).is_file()):
        return []
    try:
        return [Source.find(config.data).load(config.data_options).train]
    except ValueError:
        return []


def _file_list(folder: RunFolder) -> list[dict[str, str]]:
    if not (folder.path / FILE_LIST).exists():
        return []
    with (folder.path / FILE_LIST).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if as_text(row["path"][1:]) == row["path"]:
            row["path"] = row["path"][1:]
    return rows
