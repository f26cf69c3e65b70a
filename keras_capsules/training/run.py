"""A finished run, opened for use."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_capsules._types import ImageShape, StrPath
from keras_capsules.data import Data, Split, load_data
from keras_capsules.data.arrays import checked_images, to_pixels
from keras_capsules.data.images import ImageFile, decode_images, find_images
from keras_capsules.data.sources import load_test_split, locate
from keras_capsules.data.splits import evenly_spread
from keras_capsules.training.evaluation import BATCH_SIZE, Report, Scorer
from keras_capsules.training.fingerprints import is_training_split
from keras_capsules.training.folder import DECODER, MODEL, RunFolder
from keras_capsules.training.pretrained import find_run

Images = ImageFile | Iterable[ImageFile] | np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for some images."""

    paths: list[str | None]
    """`None` for an image that was not given as a path."""
    labels: list[str]
    scores: np.ndarray
    """`(images, classes)`, in the order of the run's `class_names`."""


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A trained model, with what its `run.json` records."""

    path: Path
    model: keras.Model
    record: dict[str, Any] = dataclasses.field(repr=False)

    @property
    def class_names(self) -> list[str]:
        return self.record["class_names"]

    @property
    def image_shape(self) -> ImageShape:
        height, width, channels = self.record["image_shape"]
        return height, width, channels

    @property
    def test_error(self) -> float | None:
        """A fraction, or `None` if the data had no test split."""
        return self.record.get("test_error")

    @functools.cached_property
    def decoder(self) -> keras.Model | None:
        """The decoder that was trained with the model, if there was one."""
        return RunFolder(self.path).read_model(DECODER) if (self.path / DECODER).exists() else None

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.model)

    def predict(self, images: Images) -> Predictions:
        """Classify image files, folders of them, encoded bytes, or an array of images."""
        items = _listed(images)
        size = min(len(items), BATCH_SIZE)
        batches = (
            self._decoded(items[start : start + size]) for start in range(0, len(items), size)
        )
        scores = np.concatenate([self._scorer.scores(batch, size) for batch in batches])
        return Predictions(
            paths=[str(item) if isinstance(item, Path) else None for item in items],
            labels=[self.class_names[number] for number in scores.argmax(axis=1)],
            scores=scores,
        )

    def pixels(self, images: Images, limit: int | None = None) -> np.ndarray:
        """What `predict` takes, as the array that the model takes; at most `limit` images of it."""
        items = _listed(images)
        return self._decoded([items[row] for row in evenly_spread(len(items), limit or len(items))])

    def _decoded(self, items: Sequence) -> np.ndarray:
        decoded = isinstance(items[0], np.ndarray)
        return np.stack(list(items if decoded else decode_images(items, self.image_shape)))

    def evaluate(self, data: Data | Split | StrPath | None = None, **options: Any) -> Report:
        """Score images with known classes.

        Args:
            data: A split, or any source that `load_data` takes. By default the run's own test
                split, or the validation images if its data has none.
            **options: As for `load_data`.
        """
        return self._scorer.report(self.held_out(data, **options), self.class_names)

    def held_out(self, data: Data | Split | StrPath | None = None, **options: Any) -> Split:
        """The images that `evaluate` scores."""
        if isinstance(data, Split):
            return data
        if isinstance(data, Data):
            if data.class_names != self.class_names or data.test is None:
                raise ValueError("The data must have a test split, and the run's classes.")
            return data.test
        settings = self.record["settings"]
        if data is None and settings["data"] is None:
            raise ValueError("This run was trained on arrays in memory, so give data to score.")
        source = locate(data or settings["data"])[0]
        contents, own = settings["data_contents"], source == settings["data"]
        options = settings["data_options"] | options if own else options
        only_training = not {"test", "validation"} & contents.keys()
        if own and only_training and locate(source)[1] != "folder":
            return self._validation_share(load_data(source, **options).train)
        public = settings["data"] is not None and not Path(settings["data"]).is_absolute()
        split = load_test_split(source, self.image_shape, self.class_names, public, **options)
        if only_training and (own or is_training_split(split, contents)):
            return self._validation_share(split)
        return split

    def _validation_share(self, split: Split) -> Split:
        """The part of the run's training data that it set aside."""
        settings, held = self.record["settings"], None
        if split.paths is not None:
            held = split.subset(RunFolder(self.path).listed(split.paths, "validation"))
        elif is_training_split(split, settings["data_contents"]):
            _, held = split.hold_out(settings["recipe"]["validation"], settings["seed"])
        if not held:
            raise ValueError(
                "The run's data has no test split, and either it has changed or the run set none "
                "of it aside. Give other data to score."
            )
        return held


def load_run(path: StrPath) -> Run:
    """Open a run's folder, or a pretrained model by its name. Nothing in it is executed."""
    folder = find_run(path)
    record = folder.read_record()
    if record["status"] != "finished" and not (folder.path / MODEL).exists():
        raise ValueError(f"{path} has not finished. Go on with: train --resume --out {path}")
    return Run(folder.path, folder.read_model(MODEL), record)


def _listed(images: Images) -> Any:
    """An array of pixels from 0 to 255, or a list of paths and bytes."""
    if isinstance(images, np.ndarray):
        return to_pixels(checked_images(images, "The array"))
    given: Any = [images] if isinstance(images, str | bytes | os.PathLike) else images
    files: list[ImageFile] = []
    for item in given:
        found = [item] if isinstance(item, bytes) else find_images(Path(item))
        if not found:
            raise ValueError(f"There are no images in {item}.")
        files += found
    if not files:
        raise ValueError("No images were given.")
    return files
