"""Labelled images, and their division into splits."""

import dataclasses
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_capsules._types import ImageShape
from keras_capsules.data.disk_images import DiskImages

MAX_CLASSES = 10_000


class Batch(NamedTuple):
    """Some examples of a split."""

    images: np.ndarray
    labels: np.ndarray
    objects: np.ndarray | None = None
    """For images of several objects, each one alone: `(batch, objects, height, width, 1)`."""


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Images with pixels from 0 to 255, `(count, height, width, channels)`, and class numbers."""

    images: np.ndarray | DiskImages
    labels: np.ndarray
    training: bool = False
    """Whether `make_dataset` shuffles it."""
    paths: np.ndarray | None = None
    """Where each image came from, relative to its folder."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def image_shape(self) -> ImageShape:
        _, height, width, channels = self.images.shape
        return height, width, channels

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        """The examples at `indices`. The seed matters only to splits that compose images."""
        return Batch(np.asarray(self.images[indices]), self.labels[indices])

    def subset(self, indices: np.ndarray | slice) -> Self:
        """A split of the examples at `indices`."""
        paths = None if self.paths is None else self.paths[indices]
        return dataclasses.replace(
            self, images=self.images[indices], labels=self.labels[indices], paths=paths
        )

    def hold_out(
        self, share: float, seed: int = 0, seen: np.ndarray | None = None
    ) -> tuple[Self, Self | None]:
        """Set aside that share of each class, and return the rest and the part set aside.

        Every class of two or more images is on both sides. A share of 0 sets nothing aside.
        Images that `seen` marks, because the model has been trained on them, are never set aside.
        """
        if not 0 <= share < 1:
            raise ValueError(f"The share must be at least 0 and below 1. Received: {share!r}")
        order = np.random.default_rng(seed).permutation(len(self.labels))
        held = np.zeros(len(order), bool)
        for label in np.unique(self.labels) if share else ():
            members = order[self.labels[order] == label]
            count = min(max(round(share * len(members)), 1), len(members) - 1)
            held[(members if seen is None else members[~seen[members]])[:count]] = True
        if not held.any():
            return self, None
        aside = dataclasses.replace(self.subset(np.flatnonzero(held)), training=False)
        return self.subset(np.flatnonzero(~held)), aside

    def checksum(self) -> str:
        """Changes when any pixel or label does."""
        total = zlib.crc32(self.labels.astype("int64").tobytes())
        for start in range(0, len(self.labels), 256):
            total = zlib.crc32(np.ascontiguousarray(self.images[start : start + 256]).data, total)
        return f"{total:08x}"


@dataclasses.dataclass(frozen=True, eq=False)
class Data:
    """A data set's splits, and the name of each class number."""

    train: Split
    test: Split | None
    class_names: list[str]
    validation: Split | None = None
    source: str | None = None
    """With `options`, what `load_data` needs to load it again."""
    options: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def image_shape(self) -> ImageShape:
        return self.train.image_shape

    @property
    def num_classes(self) -> int:
        return len(self.class_names)


def evenly_spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` of `count` rows, from all over: images often come sorted by class."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int)


def check_class_count(count: int, where: str) -> None:
    """Require enough classes to tell apart, and no more than the limit."""
    if count < 2:
        raise ValueError(f"{where} has {'one' if count else 'no'} class; at least two are needed.")
    if count > MAX_CLASSES:
        raise ValueError(f"{where} has {count:,} classes; the limit is {MAX_CLASSES:,}.")


def class_numbers(names: Sequence[str], class_names: Sequence[str], where: str) -> np.ndarray:
    """The position of each name in `class_names`."""
    numbers = {name: number for number, name in enumerate(class_names)}
    if unknown := sorted(set(names) - set(numbers)):
        raise ValueError(f"{where} has the class {unknown[0]!r}, which the training data lacks.")
    return np.array([numbers[name] for name in names], "int32")
