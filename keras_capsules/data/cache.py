"""Decoded images that stay on disk, so that memory does not grow with their number."""

import dataclasses
import tempfile
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from keras_capsules._types import ImageShape


@dataclasses.dataclass(frozen=True, eq=False)
class DiskImages:
    """Like an array of images: indexing selects rows, and `np.asarray` reads them."""

    read: Callable[[np.ndarray], np.ndarray]
    image_shape: ImageShape
    rows: np.ndarray

    @classmethod
    def write(cls, images: Iterable[np.ndarray], shape: ImageShape, dtype: str) -> Self:
        """Put images into an anonymous temporary file."""

        def read(rows: np.ndarray) -> np.ndarray:
            # A mapping that lived longer would keep every page it had touched resident.
            return np.array(np.memmap(file, dtype, "r").reshape(-1, *shape)[rows])

        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as `read`)
        weakref.finalize(read, file.close)
        sizes = [file.write(image.astype(dtype).tobytes()) for image in images]
        file.flush()
        return cls(read, shape, np.arange(len(sizes)))

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.rows.shape, *self.image_shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: Any) -> Self:
        return dataclasses.replace(self, rows=np.asarray(self.rows[indices]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.read(self.rows), dtype)
