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
    """Images with their labels, such as the training part of a `Data`.

    >>> split = kc.Split(np.zeros((6, 28, 28), "uint8"), np.array([0, 1, 2, 0, 1, 2]))
    >>> len(split), split.image_shape
    (6, (28, 28, 1))
    >>> split.subset(slice(4)).labels.tolist()
    [0, 1, 2, 0]
    >>> split.batch(np.array([0, 5])).images.shape
    (2, 28, 28, 1)
    >>> split.for_training().training
    True
    """

    images: np.ndarray | DiskImages
    """Pixels from 0 to 255, `(count, height, width, channels)`."""
    labels: np.ndarray
    """Class numbers, `(count,)`, or multi-hot rows, `(count, classes)`."""
    training: bool = False
    """Whether `make_dataset` shuffles it."""
    paths: np.ndarray | None = None
    """Where each image came from, relative to its folder."""
    file_hashes: np.ndarray | None = dataclasses.field(default=None, kw_only=True, repr=False)
    """A hash of the bytes of each of those files."""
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
        """The height, width and channels of one image."""
        _, height, width, channels = self.images.shape
        return height, width, channels

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        """Read some examples into memory.

        Args:
            indices: Their row numbers.
            seed: It matters only to splits that compose their images, as MultiMNIST's do.

        Returns:
            A named tuple with their `images` and their `labels`.
        """
        return Batch(np.asarray(self.images[indices]), self.labels[indices])

    def targets(self, indices: np.ndarray) -> np.ndarray:
        """The labels of those examples.

        :meta private:
        """
        return self.labels[indices]

    def subset(self, indices: np.ndarray | slice) -> Self:
        """Make a split of some of the examples.

        Args:
            indices: Their row numbers, or a slice.

        Returns:
            The new `Split`.
        """
        keys = ("images", "labels", "paths", "file_hashes", "groups")
        columns = {key: getattr(self, key) for key in keys}
        kept = {key: column[indices] for key, column in columns.items() if column is not None}
        return dataclasses.replace(self, **kept)

    def is_dim(self) -> bool:
        """Whether its images are nearly black, going by a sample.

        :meta private:
        """
        return is_dim(np.asarray(self.images[evenly_spread(len(self.labels), 256)]))

    def for_training(self) -> Self:
        """Make a split of the same examples that `make_dataset` shuffles in each epoch."""
        return dataclasses.replace(self, training=True)

    def chunks(self) -> Iterator[np.ndarray]:
        """All of `images`, a few at a time, because they may not fit in memory.

        :meta private:
        """
        for start in range(0, len(self.labels), 256):
            yield np.ascontiguousarray(self.images[start : start + 256])

    def checksum(self) -> str:
        """Changes when any pixel or label does.

        :meta private:
        """
        total = zlib.crc32(self.labels.astype("int64").tobytes())
        for chunk in self.chunks():
            total = zlib.crc32(chunk.data, total)
        return f"{total:08x}"


@dataclasses.dataclass(frozen=True, eq=False)
class Data:
    """A data set's splits and the names of its classes, as `load_data` gives them.

    >>> digits = kc.load_data()
    >>> few = kc.Data(digits.train.subset(slice(500)), digits.test, digits.class_names)
    >>> {name: len(split) for name, split in few.splits.items()}, few.num_classes
    ({'train': 500, 'test': 1000}, 10)
    """

    train: Split
    """The images to learn from."""
    test: Split | None
    """The images to score at the end, if there are any."""
    class_names: list[str]
    """The name of each class number."""
    validation: Split | None = None
    """The images to watch in training. Without them, `train` sets some aside."""
    source: str | None = None
    """What `load_data` needs to load it again."""
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The options with which it was loaded."""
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
        """The splits that have images, by name."""
        return {name: split for name in SPLITS if (split := getattr(self, name))}

    @property
    def image_shape(self) -> ImageShape:
        """The height, width and channels of one image."""
        return self.train.image_shape

    @property
    def survey(self) -> Survey:
        """:meta private:"""
        return Survey(max(self.image_shape[:2]), self.image_shape[2])

    @property
    def num_classes(self) -> int:
        """How many classes there are."""
        return len(self.class_names)


def evenly_spread(count: int, limit: int) -> np.ndarray:
    """At most `limit` of `count` rows, from all over: images often come sorted by class."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int)
