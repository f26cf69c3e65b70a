"""Labelled images, as every source gives them."""

import dataclasses
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_capsules._types import ImageShape
from keras_capsules.data.cache import DiskImages
from keras_capsules.data.images import Survey
from keras_capsules.data.pixels import PixelScale, check_image_shape, is_dim
from keras_capsules.tasks.targets import check_targets

SPLITS = ("train", "validation", "test", "novel")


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
    file_hashes: np.ndarray | None = dataclasses.field(default=None, kw_only=True, repr=False)
    """Of the bytes of those files."""
    groups: np.ndarray | None = dataclasses.field(default=None, kw_only=True, repr=False)
    """Images of one group, such as a patient, stay on one side of a validation share."""

    def __post_init__(self) -> None:
        images = self.images if isinstance(self.images, DiskImages) else np.asarray(self.images)
        images = images[..., None] if len(images.shape) == 3 else images
        labels = np.asarray(self.labels)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        check_image_shape(images.shape, "A split's array of images")
        if labels.ndim not in (1, 2) or len(labels) != len(images):
            raise ValueError(
                f"A split needs one label for each of its {len(images):,} images. "
                f"Its labels have shape {labels.shape}."
            )
        object.__setattr__(self, "images", images)
        object.__setattr__(self, "labels", labels)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def image_shape(self) -> ImageShape:
        _, height, width, channels = self.images.shape
        return height, width, channels

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        """The examples at `indices`. The seed matters only to splits that compose images."""
        return Batch(np.asarray(self.images[indices]), self.labels[indices])

    def targets(self, indices: np.ndarray) -> np.ndarray:
        """The labels of those examples."""
        return self.labels[indices]

    def subset(self, indices: np.ndarray | slice) -> Self:
        """A split of the examples at `indices`."""
        keys = ("images", "labels", "paths", "file_hashes", "groups")
        columns = {key: getattr(self, key) for key in keys}
        kept = {key: column[indices] for key, column in columns.items() if column is not None}
        return dataclasses.replace(self, **kept)

    def is_dim(self) -> bool:
        """Whether its images are nearly black, going by a sample."""
        return is_dim(np.asarray(self.images[evenly_spread(len(self.labels), 256)]))

    def for_training(self) -> Self:
        """The same examples, shuffled in each epoch."""
        return dataclasses.replace(self, training=True)

    def chunks(self) -> Iterator[np.ndarray]:
        """All of `images`, a few at a time, because they may not fit in memory."""
        for start in range(0, len(self.labels), 256):
            yield np.ascontiguousarray(self.images[start : start + 256])

    def checksum(self) -> str:
        """Changes when any pixel or label does."""
        total = zlib.crc32(self.labels.astype("int64").tobytes())
        for chunk in self.chunks():
            total = zlib.crc32(chunk.data, total)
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
    published: bool = dataclasses.field(default=False, init=False)
    """Whether these are a public data set's own splits. A changed copy never inherits this."""
    pixel_scale: PixelScale = PixelScale()  # noqa: RUF009 (it is a tuple)
    """How the source gave its pixels."""
    notes: Sequence[str] = ()
    """What the source held that was not used."""
    multi_label: bool = False
    """Whether the labels are multi-hot rows whose number of classes the model must find too."""
    novel: Split | None = None
    """A second test, of a kind of image that no other split has. Nothing is chosen on it."""
    caveat: str = ""
    """What must be said beside any error on this data."""

    def __post_init__(self) -> None:
        for name, split in self.splits.items():
            check_targets(split.labels, self.num_classes)
            if self.multi_label and split.labels.ndim == 1:
                raise ValueError(f"With `multi_label`, the {name} labels must be multi-hot rows.")
            if split.image_shape != self.image_shape:
                raise ValueError(
                    f"The {name} split has images of shape {split.image_shape}, "
                    f"but the training split's are {self.image_shape}."
                )

    @property
    def splits(self) -> dict[str, Split]:
        """Those that have images, by name."""
        return {name: split for name in SPLITS if (split := getattr(self, name))}

    @property
    def image_shape(self) -> ImageShape:
        return self.train.image_shape

    @property
    def survey(self) -> Survey:
        return Survey(max(self.image_shape[:2]), self.image_shape[2])

    @property
    def num_classes(self) -> int:
        return len(self.class_names)


def evenly_spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` of `count` rows, from all over: images often come sorted by class."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int)
