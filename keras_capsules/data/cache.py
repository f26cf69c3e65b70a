"""Decoded images that stay on disk, so that memory does not grow with their number."""

import dataclasses
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from keras_capsules._types import ImageShape


class _Store:
    """An anonymous temporary file of equally shaped images."""

    def __init__(self, images: Iterable[np.ndarray], shape: ImageShape, dtype: str) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the store)
        weakref.finalize(self, self.file.close)
        self.count, self.shape, self.dtype = 0, shape, np.dtype(dtype)
        for image in images:
            self.file.write(image.astype(dtype).tobytes())
            self.count += 1
        self.file.flush()

    def read(self, rows: np.ndarray) -> np.ndarray:
        # A mapping that lived longer would keep every page it had touched resident.
        return np.array(np.memmap(self.file, self.dtype, "r", 0, (self.count, *self.shape))[rows])


@dataclasses.dataclass(frozen=True, eq=False)
class DiskImages:
    """Like an array of images: indexing selects rows, and `np.asarray` reads them."""

    store: _Store
    rows: np.ndarray

    @classmethod
    def write(cls, images: Iterable[np.ndarray], shape: ImageShape, dtype: str) -> Self:
        store = _Store(images, shape, dtype)
        return cls(store, np.arange(store.count))

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.rows.shape, *self.store.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: Any) -> Self:
        return dataclasses.replace(self, rows=np.asarray(self.rows[indices]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.store.read(self.rows), dtype)
