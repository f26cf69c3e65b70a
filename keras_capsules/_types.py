"""Type names shared by the package."""

from os import PathLike
from typing import Any, TypeAlias

Tensor: TypeAlias = Any
"""A tensor of the active Keras backend, or a symbolic `KerasTensor`."""

Shape: TypeAlias = tuple[Any, ...]
"""A static shape, with `None` for each unknown size."""

ImageShape: TypeAlias = tuple[int, int, int]
"""Height, width and channels."""

StrPath: TypeAlias = str | PathLike[str]
