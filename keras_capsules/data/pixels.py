"""Arrays of images: their shape, and the scale of their pixels."""

from typing import Any, NamedTuple, Self

import numpy as np

from keras_capsules._types import Shape

MAX_CHANNELS = 64

DIM = 2
"""Floats that stay below this run from 0 to 1. Resampling can overshoot 1 a little."""


def check_image_shape(shape: Shape, name: str) -> None:
    """Require `(count, height, width, channels)`, and refuse what looks like channels first."""
    if len(shape) == 4 and min(shape[1:]) > 0 and shape[3] <= MAX_CHANNELS:
        first, side = shape[1], min(shape[2:])
        stands_out = first <= 4 or 3 * first <= 2 * side or shape[2] == shape[3]
        if not (max(first, 4) < side and stands_out):
            return
    raise ValueError(
        f"{name} must be (count, height, width) or (count, height, width, channels), with at "
        f"most {MAX_CHANNELS} channels, last. Its shape is {tuple(shape)}."
    )


def checked_images(images: Any, name: str) -> np.ndarray:
    """Images as `(count, height, width, channels)`, with values from 0 to 255."""
    images = np.asarray(images)
    if not images.size:
        raise ValueError(f"{name} holds no images.")
    images = images[..., None] if images.ndim == 3 else images
    check_image_shape(images.shape, name)
    if images.dtype.kind not in "buif":
        raise ValueError(f"{name} must hold numbers. It holds {images.dtype}.")
    low, high = images.min(), images.max()
    if not 0 <= low <= high <= 255:
        raise ValueError(
            f"{name} must hold pixels from 0 to 255, or from 0 to 1. "
            f"Its values run from {low:g} to {high:g}."
        )
    return images


class PixelScale(NamedTuple):
    """How a run's training images were given, which is how it reads every later array."""

    white: int | None = 255
    """255 or 1. `None` is for a run that did not record it."""
    dim: bool = False
    """Whether the images are nearly black even from 0 to 255, as some 16-bit scans are."""

    @classmethod
    def of(cls, images: np.ndarray) -> Self:
        """Decide the scale of training images. A few stray values do not change it."""
        return cls(1 if images.dtype.kind in "bf" and is_dim(images) else 255)

    def read(self, images: np.ndarray, name: str) -> np.ndarray:
        """Checked images from 0 to 255, as uint8 if that loses nothing.

        Integers run to 255, and floats to `white`. The exception is an image of floats that are
        exactly 8-bit pixels on the other scale. No image's reading depends on another's.
        """
        if images.dtype.kind in "iu":
            return images.astype("uint8", copy=False)
        if images.dtype.kind == "b":
            return images * np.uint8(255)
        rows = images.reshape(len(images), -1)
        low = rows.max(axis=1) < DIM
        if self.white is None:
            unit = low
        elif self.white == 1:
            unit = low | ~is_whole(rows)
            if (rows[unit].mean(axis=1) > DIM).any():
                raise ValueError(
                    f"{name} reaches {rows[unit].max():g}, but the training images ran from "
                    "0 to 1. Divide it by 255."
                )
        else:
            unit = low & (not self.dim)
            unit[unit] = is_whole(rows[unit] * np.float32(255)) & ~is_whole(rows[unit])
            if not self.dim and low[~unit].any() and is_dim(images[~unit]):
                raise ValueError(
                    f"{name} holds floats below {DIM}, but the training images ran from 0 to "
                    "255. If 1 is white, multiply it by 255. If it is that dark, give integers."
                )
        rows = rows * np.where(unit, 255, 1).astype("float32")[:, None] if unit.any() else rows
        return narrowed(rows).reshape(images.shape)


def is_dim(images: np.ndarray) -> bool:
    """Whether the usual image that is not blank stays below `DIM`."""
    peaks = images.max(axis=(1, 2, 3)).astype(float)
    return bool(peaks.any() and np.median(peaks[peaks > 0]) < DIM)


def is_whole(rows: np.ndarray) -> np.ndarray:
    """Which rows hold only whole numbers, but for rounding."""
    return np.abs(rows - np.rint(rows)).max(axis=-1) < 1e-3


def narrowed(rows: np.ndarray) -> np.ndarray:
    """Flat images as uint8 if that loses nothing, and otherwise as float32."""
    if rows.dtype == "uint8":
        return rows
    fits = is_whole(rows).all() and -0.5 < rows.min() <= rows.max() < 255.5
    return np.rint(rows).astype("uint8") if fits else rows.astype("float32", copy=False)
