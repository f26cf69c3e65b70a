"""Type names shared by the package."""

from os import PathLike
from typing import Any

type Tensor = Any
"""A tensor of the active Keras backend, or a symbolic `KerasTensor`."""

type Shape = tuple[Any, ...]
"""A static shape, with `None` for each unknown size."""

type ImageShape = tuple[int, int, int]
"""Height, width and channels."""

type StrPath = str | PathLike[str]
