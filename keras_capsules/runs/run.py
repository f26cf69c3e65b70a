"""A finished run, opened for use."""

import dataclasses
import functools
import html
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_capsules._checks import check_choice
from keras_capsules._types import ImageShape, StrPath
from keras_capsules.config.merge import Config
from keras_capsules.data import Data, Split
from keras_capsules.data.images import Framing
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.partition import HeldOut, held_out
from keras_capsules.data.pixels import PixelScale
from keras_capsules.data.sources.choice import Source, offer_data
from keras_capsules.data.sources.request import Offer, Request
from keras_capsules.data.splits import evenly_spread
from keras_capsules.models.features import FEATURES
from keras_capsules.models.views import OUTPUT, view
from keras_capsules.runs.familiarity import Gallery
from keras_capsules.runs.folder import DECODER, GALLERY, MODEL, RECORD, RunFolder
from keras_capsules.runs.format_1 import upgraded
from keras_capsules.runs.history import history_of, tie_to_run
from keras_capsules.runs.inference import Scorer, in_batches, report_on
from keras_capsules.runs.inputs import Images, Reader
from keras_capsules.runs.pretrained import PRETRAINED, find_run, list_pretrained
from keras_capsules.runs.summary import summary
from keras_capsules.tasks import Report
from keras_capsules.tasks.scores import output_kind
from keras_capsules.tasks.targets import answers, check_targets, listed_classes, named_classes

Labelled = Data | Split | StrPath | None


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for some images, as `Run.predict` gives them.

    >>> found = kc.load_run("entropy_capsnet_mnist").predict(kc.load_data().test.images[:2])
    >>> found.labels, found.scores.shape, found.paths
    (['7', '0'], (2, 10), [None, None])
    """

    paths: list[str | None]
    """Each image's file, or `None` for an image that was not given as a path."""
    labels: list[str]
    """The name of each image's class. Several labels of one image are joined by `;`."""
    scores: np.ndarray
    """The scores, `(images, classes)`, in the order of the run's `class_names`."""
    familiarity: np.ndarray | None = None
    """Near 0 for an image unlike any that the run trained on. `None` if the run has no gallery."""


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A trained model, with what its folder records. `train` and `load_run` return one.

    >>> run, digits = kc.load_run("entropy_capsnet_mnist"), kc.load_data()
    >>> run.image_shape
    (28, 28, 1)
    >>> run.predict(digits.test.images[:3]).labels
    ['7', '0', '5']
    >>> run.pixels(digits.test.images[:100], limit=8).shape
    (8, 28, 28, 1)
    >>> run.training_images(digits, limit=8).shape
    (8, 28, 28, 1)
    >>> few = digits.test.subset(slice(20))
    >>> len(run.held_out(few)), run.evaluate(few).error
    (20, 0.0)
    >>> run.evaluate_with(run.model.predict_on_batch, few).error
    0.0
    """

    path: Path
    """The run's folder."""
    model: keras.Model
    """The Keras model, from pixels between 0 and 255 to one score for each class."""
    record: dict[str, Any] = dataclasses.field(repr=False)
    """What the folder's `run.json` holds."""

    def __post_init__(self) -> None:
        tie_to_run(self.model, RunFolder(self.path), self.record)

    @property
    def class_names(self) -> list[str]:
        """The name of the class that each score belongs to."""
        return self.record["class_names"]

    @property
    def image_shape(self) -> ImageShape:
        """The height, width and channels to which images are brought."""
        return tuple(self.record["image_shape"])

    @property
    def test_error(self) -> float | None:
        """The share of test images that it got wrong, or `None` if there were none to score."""
        return self.record.get("test_error")

    @property
    def framing(self) -> Framing:
        """How an image file is brought to the model's shape, as `decode_image` takes it."""
        return self.record.get("framing", "stretch")

    @property
    def multi_label(self) -> bool:
        """Whether an image may have any number of labels."""
        return self.record.get("multi_label", False)

    @functools.cached_property
    def gallery(self) -> Gallery | None:
        """The features of the training images, if the run has stored them."""
        return Gallery.load(self.path / GALLERY) if self._has(GALLERY) else None

    @functools.cached_property
    def config(self) -> Config:
        """What the run was asked to do."""
        return Config(**self.record["settings"])

    @functools.cached_property
    def decoder(self) -> keras.Model | None:
        """The decoder that was trained with the model, if there was one."""
        return RunFolder(self.path).read_model(DECODER) if self._has(DECODER) else None

    def predict(self, images: Images) -> Predictions:
        """Classify one image or several.

        Args:
            images: Files or folders of them, encoded bytes, open files, Pillow images or arrays.
                Floats are read on the scale that the training images had.

        Returns:
            The `Predictions`, with a label and scores for each image.
        """
        items = self._reader.listed(images)
        outputs = self._scorer.outputs(items, self._reader.read)
        chosen = listed_classes(answers(outputs[OUTPUT], self.multi_label))
        return Predictions(
            paths=[str(item) if isinstance(item, Path) else None for item in items],
            labels=[named_classes(row, self.class_names) for row in chosen],
            scores=outputs[OUTPUT],
            familiarity=self.gallery.familiarity(outputs[FEATURES]) if self.gallery else None,
        )

    def pixels(self, images: Images, limit: int | None = None) -> np.ndarray:
        """Read images as `predict` does, without classifying them.

        Args:
            images: What `predict` takes.
            limit: Reads at most this many, from all over the list.

        Returns:
            The array that the model takes, `(images, height, width, channels)`.
        """
        items = self._reader.listed(images)
        rows = evenly_spread(len(items), limit or len(items))
        return self._reader.read([items[row] for row in rows])

    def evaluate(self, data: Labelled = None, **options: Any) -> Report:
        """Score images with known classes. Those that the run has trained on are left out.

        Args:
            data: A split, or any source that `load_data` takes or returns. Of a source, the test
                split is scored, or else the validation split, or else all of it. By default it is
                the run's own, with the validation images that the run set aside.
            **options: As for `load_data`, and `split="novel"` to score a source's novel test.

        Returns:
            A `Report`, which prints as a table.
        """
        return self.evaluate_with(lambda x: self._scorer.outputs(x)[OUTPUT], data, **options)

    def evaluate_with(self, predict: Callable, data: Labelled = None, **options: Any) -> Report:
        """Score something else, such as an export, on the images that `evaluate` scores.

        Args:
            predict: A function from pixels, `(batch, height, width, channels)`, to scores,
                `(batch, classes)`.
            data: As for `evaluate`.
            **options: As for `evaluate`.

        Returns:
            A `Report`.
        """
        held = self._held_out(data, options)
        rows = np.arange(len(held.images))
        scores = in_batches(predict, rows, lambda some: held.images.batch(some).images)
        if not np.isfinite(scores).all():
            raise FloatingPointError("The scores are not finite.")
        task = output_kind(self.model), self.multi_label
        return report_on(held, self.class_names, held.images.targets(rows), scores, *task)

    def training_images(self, data: Data | StrPath | None, limit: int) -> np.ndarray:
        """Read a sample of the training images.

        Args:
            data: Where they are, or `None` for the run's own data.
            limit: The most images to read.

        Returns:
            Their pixels, `(images, height, width, channels)`.
        """
        if not isinstance(data, Data):
            if not (source := data or self.config.data):
                raise ValueError("This run was trained on arrays in memory, so give its `data`.")
            found = Source.find(source)
            same = found.name == self.config.data or found.has_files
            data = found.load(self.config.data_options if same else {})
        history, _ = history_of(self.model, [data.train])
        aside = Manifest.of({"train": data.train}).among(history.part("validation"))
        train = data.train.subset(np.flatnonzero(~aside))
        return train.batch(evenly_spread(len(train), limit)).images

    def held_out(self, data: Labelled = None, **options: Any) -> Split:
        """Find the images that `evaluate` scores.

        Args:
            data: As for `evaluate`.
            **options: As for `evaluate`.

        Returns:
            A `Split` of them.
        """
        return self._held_out(data, options).images

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        size = "x".join(map(str, self.image_shape))
        title = f"{self.model.name}: {len(self.class_names)} classes, images of {size}"
        notes = (f"Note: {note}" for note in self.record.get("notes", ()))
        lines = (title, *notes, *summary(self.record, self.path))
        return "<br>".join(map(html.escape, lines))

    def _has(self, name: str) -> bool:
        """A file that the record does not list is the user's."""
        return name in self.record.get("files", [name]) and (self.path / name).exists()

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return Scorer(view(self.model, [OUTPUT, FEATURES] if self.gallery else [OUTPUT]))

    @functools.cached_property
    def _reader(self) -> Reader:
        scale = PixelScale(**self.record["pixel_scale"])
        return Reader(self.image_shape, scale, self.model.input_shape[1:], self.framing)

    def _offer(self, data: Labelled, options: dict[str, Any]) -> Offer:
        """A published split is trusted only by a run that trained on the same data set."""
        if isinstance(data, Split):
            check_targets(data.labels, len(self.class_names))
            if not self._reader.scale.dim and data.is_dim():
                pixels = PixelScale().read(np.asarray(data.images), "The split")
                data = dataclasses.replace(data, images=pixels)
            return Offer("train", data)
        own = self.config.data
        if isinstance(data, Data):
            framing = data.options.get("framing", "stretch")
            if data.train.paths is not None and framing != self.framing:
                raise ValueError(
                    f"The run's framing is {self.framing!r}, and this data's is {framing!r}. "
                    f"Give its path instead, or load it with framing={self.framing!r}."
                )
            name, offer = data.source, offer_data(data, self.class_names, options.get("split"))
        elif data is None and own is None:
            raise ValueError("This run was trained on arrays in memory, so give data to score.")
        else:
            name = (source := Source.find(data or own)).name
            numbered = own is not None and not Path(own).is_absolute()
            reading = self._reader.scale, numbered, self.framing, self.multi_label
            request = Request(self.image_shape, self.class_names, *reading)
            kept = self.config.data_options  # of another source, only the choice of classes
            kept = {key: kept[key] for key in kept if name == own or key == "classes"}
            offer = source.offer(request, kept | options)
        trusted = name == own and self.record.get("published", True)
        return offer._replace(published=offer.published and trusted)

    def _held_out(self, data: Labelled, options: dict[str, Any]) -> HeldOut:
        name, split, notes, published = self._offer(data, options)
        at_hand = [split, data.train] if isinstance(data, Data) else [split]
        history, unchecked = history_of(self.model, at_hand)
        listed, wanted = Manifest.of({name: split}), np.ones(len(split.labels), bool)
        set_aside = listed.among(history.part("validation"))
        if name == "train":  # a source without splits
            name, wanted = ("validation", set_aside) if data is None else ("all", wanted)
        held = held_out(name, split, listed, history, published, wanted)
        if not len(held.images):
            why = " ".join(held.notes) or "The run set no images aside, or its data has changed."
            raise ValueError(f"There is nothing new to score. {why} Give other data.")
        if self._reader.scale.dim and not held.images.is_dim():
            raise ValueError("The run trained on pixels below 2, but these run from 0 to 255.")
        notes = [*held.notes, *notes, *(() if published else unchecked)]
        if name != "validation" and (count := int(set_aside[held.rows].sum())) and not published:
            if name == "all" and count == len(held.rows):
                name = "validation"
            else:
                notes.append(f"{count:,} of the scored images are the run's validation images.")
        return held._replace(name=name, notes=notes)


def load_run(path: StrPath) -> Run:
    """Open a finished run. Nothing in its folder is executed.

    Args:
        path: The run's folder, or one of `list_pretrained()`.

    Returns:
        The `Run`.

    >>> kc.load_run("entropy_compact_cifar10").class_names[:3]
    ['airplane', 'automobile', 'bird']
    """
    folder = find_run(path)
    record = upgraded(folder, folder.read_record())
    if record["status"] != "finished" and not (folder.path / MODEL).exists():
        raise ValueError(f"{path} has not finished. Train with it as `out`, and `resume=True`.")
    model, names = folder.read_model(MODEL), record["class_names"]
    texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not (texts and len(names) == len(set(names)) == model.output_shape[-1]):
        raise ValueError(
            f"{folder.path / RECORD} is damaged: its class_names must be one different text for "
            f"each of the model's {model.output_shape[-1]} scores."
        )
    return Run(folder.path, model, record)


def load_pretrained(name: str) -> keras.Model:
    """Load a trained Keras model from the package.

    `load_run(name)` gives it with its class names, and can read image files.

    Args:
        name: One of `list_pretrained()`.

    Returns:
        A model from pixels between 0 and 255 to probabilities, `(batch, classes)`.

    >>> kc.load_pretrained("entropy_capsnet_mnist").input_shape
    (None, 28, 28, 1)
    """
    check_choice("pretrained model", name, list_pretrained())
    return load_run(PRETRAINED / name).model
