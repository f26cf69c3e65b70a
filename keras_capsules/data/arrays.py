"""Data from arrays, and from `.npz` files of them."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from keras_capsules.data.splits import Data, Split, check_class_count, class_numbers

MAX_CHANNELS = 64


def from_arrays(
    x_train: Any,
    y_train: Any,
    x_test: Any = None,
    y_test: Any = None,
    x_val: Any = None,
    y_val: Any = None,
) -> Data:
    """Check arrays of images and labels, and make them a `Data`.

    Images are `(count, height, width)` or `(count, height, width, channels)`, with pixels from 0
    to 255, or from 0 to 1 as floats. Labels are integers, text or one-hot rows. The classes are
    the distinct training labels, in sorted order.
    """
    given = {"train": (x_train, y_train), "test": (x_test, y_test), "val": (x_val, y_val)}
    pairs = {
        name: checked_pair(name, *pair)
        for name, pair in given.items()
        if name == "train" or any(each is not None for each in pair)
    }
    reference, train_labels = pairs["train"]
    class_names = [str(label) for label in np.unique(train_labels)]
    check_class_count(len(class_names), "y_train")
    if reference.dtype.kind in "iu" and reference.max() == 1:
        raise ValueError("x_train holds only the integers 0 and 1. If 1 is white, give floats.")

    splits = {}
    for name, (images, labels) in pairs.items():
        if images.shape[1:] != reference.shape[1:]:
            raise ValueError(
                f"x_{name} has images of shape {images.shape[1:]}, "
                f"but x_train's are {reference.shape[1:]}."
            )
        if images.any() and is_unit_range(images) != is_unit_range(reference):
            raise ValueError(
                f"x_train reaches {reference.max():g} and x_{name} {images.max():g}: "
                "give both from 0 to 255, or both from 0 to 1."
            )
        numbers = class_numbers(labels.astype(str).tolist(), class_names, f"y_{name}")
        splits[name] = Split(to_pixels(images), numbers, training=name == "train")
    return Data(splits["train"], splits.get("test"), class_names, splits.get("val"))


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """The arrays that `from_arrays` takes. Pickled ones, which could run code, are refused."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not a whole .npz file. Write one with numpy.savez.")
    known = {f"{kind}_{split}" for kind in "xy" for split in ("train", "test", "val")}
    try:
        with np.load(path, allow_pickle=False) as file:
            names = list(file)
            arrays = {name.lower(): file[name] for name in names if name.lower() in known}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} must hold plain arrays of numbers or text: {error}") from error
    if not arrays:
        raise ValueError(f"{path} must hold x_train, y_train, x_test and y_test. It has: {names}")
    return {"x_train": None, "y_train": None} | arrays  # type: ignore[return-value]


def checked_pair(split: str, images: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """One split's images with a channel axis, and its labels as a vector of integers or text."""
    if images is None or labels is None:
        raise ValueError(f"{'x' if images is None else 'y'}_{split} is missing.")
    images, labels = checked_images(images, f"x_{split}"), _checked_labels(labels, f"y_{split}")
    if len(images) != len(labels):
        raise ValueError(
            f"x_{split} has {len(images):,} images, but y_{split} has {len(labels):,} labels."
        )
    return images, labels


def checked_images(images: Any, name: str) -> np.ndarray:
    """Images as `(count, height, width, channels)`, with values from 0 to 255."""
    images = np.asarray(images)
    shaped = images[..., None] if images.ndim == 3 else images
    channels_first = shaped.ndim == 4 and shaped.shape[1] <= 4 < min(shaped.shape[2:])
    if shaped.ndim != 4 or not shaped.size or shaped.shape[3] > MAX_CHANNELS or channels_first:
        raise ValueError(
            f"{name} must be (count, height, width) or (count, height, width, channels), with at "
            f"most {MAX_CHANNELS} channels, last. Its shape is {images.shape}."
        )
    if shaped.dtype.kind not in "buif":
        raise ValueError(f"{name} must hold numbers. It holds {shaped.dtype}.")
    low, high = shaped.min(), shaped.max()
    if not 0 <= low <= high <= 255:
        raise ValueError(
            f"{name} must hold pixels from 0 to 255, or from 0 to 1. "
            f"Its values run from {low:g} to {high:g}."
        )
    return shaped


def is_unit_range(images: np.ndarray) -> bool:
    """Whether floats or booleans run from 0 to 1. Resampling can overshoot that a little."""
    return images.dtype.kind in "bf" and bool(images.max() < 2)


def to_pixels(images: np.ndarray) -> np.ndarray:
    """Checked images on the scale of 0 to 255, as uint8 if that loses nothing."""
    if is_unit_range(images):
        images = images * np.float32(255)
    if images.dtype.kind in "iu":
        return images.astype("uint8", copy=False)
    whole = np.rint(images)
    if whole.max() <= 255 and np.abs(images - whole).max() < 1e-3:
        return whole.astype("uint8")
    return images.astype("float32", copy=False)


def _checked_labels(labels: Any, name: str) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim == 2 and labels.dtype.kind in "buif":
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise ValueError(f"Each row of {name} must be one-hot: a single 1 among zeros.")
        labels = labels.argmax(axis=1)
    if labels.ndim != 1:
        raise ValueError(
            f"{name} must hold integers, text or one-hot rows. Its shape is {labels.shape}."
        )
    if labels.dtype.kind == "S":
        return np.strings.decode(labels, "utf-8")
    if labels.dtype.kind in "UOT":
        return np.array([str(label) for label in labels])
    if labels.dtype.kind not in "buif" or not (np.isfinite(labels) & (labels == labels // 1)).all():
        raise ValueError(f"{name} must hold integers, text or one-hot rows, not fractions or NaN.")
    return labels.astype("int64")
