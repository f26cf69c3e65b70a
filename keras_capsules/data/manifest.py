"""One row for each image: where it is, what it holds, its class and its split.

Images are told apart by content alone. Each has three hashes, and a match of any makes a copy.
That of the model's pixels also finds it in an array. That of its file survives another decoder.
That of its pixels at their own size survives another lossless format, under any size and framing.
"""

import dataclasses
import hashlib
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from keras_capsules.data.images import own_pixels
from keras_capsules.data.pixels import DIM, narrowed
from keras_capsules.data.splits import Split

EARLIER = "earlier"
"""The split of images that the run's starting model had been trained on."""


def content_hash(content: bytes) -> int:
    """64 bits, so that a billion images are needed before two are likely to share one."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def file_hashes(file: Path) -> tuple[int, int]:
    """Of a file's bytes, and of its pixels at their own size."""
    return content_hash(file.read_bytes()), content_hash(own_pixels(file))


@dataclasses.dataclass(frozen=True, eq=False)
class Manifest:
    """Columns of equal length."""

    paths: np.ndarray
    """Relative to the source's folder, and empty for the rows of an array."""
    hashes: np.ndarray
    """`(images, 3)`, in the order above. All are 0 where the content is unknown."""
    targets: np.ndarray
    """Class numbers, or a hash of each multi-hot row."""
    splits: np.ndarray

    @classmethod
    def of(cls, splits: Mapping[str, Split]) -> Self:
        """List splits, one after the other."""
        return cls.joined(*(cls._of_split(*each) for each in splits.items()))

    @classmethod
    def of_paths(cls, paths: list[str], split: str) -> Self:
        """List files that are known by their names alone."""
        count = len(paths)
        unknown = np.zeros((count, 3), "uint64")
        return cls(np.array(paths, str), unknown, unknown[:, 0], np.full(count, split))

    @classmethod
    def _of_split(cls, name: str, split: Split) -> Self:
        count, labels = len(split.labels), split.labels
        pixels = np.fromiter(map(_pixel_hash, chain.from_iterable(split.chunks())), "uint64")
        files = (
            np.stack([pixels, pixels], axis=1) if split.file_hashes is None else split.file_hashes
        )
        targets = labels if labels.ndim == 1 else [content_hash(row.tobytes()) for row in labels]
        return cls(
            np.full(count, "") if split.paths is None else np.array(split.paths, str),
            np.column_stack([pixels, files]),
            np.array(targets, "uint64"),
            np.full(count, name),
        )

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    @classmethod
    def load(cls, path: Path | BinaryIO) -> Self:
        with np.load(path, allow_pickle=False) as file:
            columns = dict(file)
        hashes = columns.pop("hashes")[:, [0, 1, -1]]  # a file may lack the last
        return cls(hashes=hashes, **columns)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **vars(self))

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def part(self, *splits: str) -> Self:
        """The rows of those splits."""
        return self[np.isin(self.splits, splits)]

    def moved(self, rows: np.ndarray | bool, split: str) -> Self:
        """A copy with the marked rows in another split."""
        return dataclasses.replace(self, splits=np.where(rows, split, self.splits))

    def among(self, other: Self) -> np.ndarray:
        """Which images are also in `other`. Those of unknown content match by folder and name."""
        found = np.isin(self.hashes, other.hashes).sum(axis=1) > 0
        if names := set(map(_last_parts, other.paths[~other.hashes.any(axis=1)])):
            found |= [_last_parts(path) in names for path in self.paths]
        return found

    def twins(self, groups: np.ndarray | None = None) -> np.ndarray:
        """One number for all images that a chain of copies, and of any shared groups, connects."""
        columns = [*self.hashes.T, *([] if groups is None else [groups])]
        keys = [np.unique(each, return_inverse=True)[1] for each in columns]
        numbers, before = keys[0], keys[0] - 1
        while not np.array_equal(numbers, before):
            before = numbers
            for key in keys:
                lowest = np.full(len(key), len(key))
                np.minimum.at(lowest, key, numbers)
                numbers = lowest[key]
        return numbers

    def disputed(self) -> np.ndarray:
        """Which images have a copy under another class."""
        return in_several_classes(self.twins(), self.targets)


def in_several_classes(numbers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Which images share their number with an image of another class."""
    _, first, inverse = np.unique(numbers, return_index=True, return_inverse=True)
    return np.isin(numbers, numbers[targets != targets[first][inverse]])


def _pixel_hash(image: np.ndarray) -> int:
    """The same in any dtype and on either scale. Fractions count only in a dim image."""
    image = image * np.float32(255) if image.dtype.kind == "f" and image.max() < DIM else image
    rounded = image.dtype.kind == "f" and image.max() >= 16
    return content_hash(narrowed((np.rint(image) if rounded else image).ravel()).tobytes())


def _last_parts(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")[-2:])
