"""Data from arrays, and from `.npz` files of them."""

import dataclasses
import zipfile
import zlib
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from keras_capsules.data.pixels import PixelScale, checked_images
from keras_capsules.data.sources.request import Offer, Request
from keras_capsules.data.splits import Data, Split
from keras_capsules.tasks.targets import check_class_count, class_numbers, other_classes

_SUFFIXES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_MISSING = {"", "nan", "<NA>"}
"""What NumPy and pandas leave of a missing label when they turn it into text."""


def from_arrays(
    x_train: Any,
    y_train: Any,
    x_test: Any = None,
    y_test: Any = None,
    x_val: Any = None,
    y_val: Any = None,
) -> Data:
    """Check arrays of images and labels, and make them a `Data`.

    Args:
        x_train: Images, `(count, height, width)` or `(count, height, width, channels)`, with pixels
            from 0 to 255, or from 0 to 1 as floats.
        y_train: Their labels, as integers, text or one-hot rows.
        x_test: The test images, if there are any.
        y_test: Their labels.
        x_val: The validation images, if there are any.
        y_val: Their labels.

    Returns:
        The `Data`, whose classes are the distinct training labels, in sorted order.

    >>> data = kc.from_arrays(np.full((3, 8, 8), 200), ["dog", "cat", "dog"])
    >>> data.class_names, data.train.labels.tolist(), data.image_shape
    (['cat', 'dog'], [1, 0, 1], (8, 8, 1))
    """
    given = {"train": (x_train, y_train), "test": (x_test, y_test), "val": (x_val, y_val)}
    pairs = {
        name: _checked_pair(name, *pair)
        for name, pair in given.items()
        if name == "train" or any(each is not None for each in pair)
    }
    reference, train_labels = pairs["train"]
    class_names = [str(label) for label in np.unique(train_labels)]
    check_class_count(len(class_names), "y_train")
    if reference.dtype.kind in "iu" and reference.max() == 1:
        raise ValueError("x_train holds only the integers 0 and 1. If 1 is white, give floats.")

    scale, splits = PixelScale.of(reference), {}
    for name, (images, labels) in pairs.items():
        if images.shape[1:] != reference.shape[1:]:
            raise ValueError(
                f"x_{name} has images of shape {images.shape[1:]}, "
                f"but x_train's are {reference.shape[1:]}."
            )
        if images.any() and PixelScale.of(images) != scale:
            raise ValueError(
                f"x_train reaches {reference.max():g} and x_{name} {images.max():g}: "
                "give both from 0 to 255, or both from 0 to 1."
            )
        numbers = class_numbers(labels.astype(str).tolist(), class_names, f"y_{name}")
        splits[name] = Split(scale.read(images, f"x_{name}"), numbers, name == "train")
    test, validation = splits.get("test"), splits.get("val")
    return Data(splits["train"], test, class_names, validation, pixel_scale=scale)


def from_npz(path: Path) -> Data:
    """`from_arrays` on the arrays in a file."""
    arrays, notes = _read_npz(path)
    data = from_arrays(**{"x_train": None, "y_train": None} | arrays)
    return dataclasses.replace(data, notes=notes)


def offer_npz(path: Path, request: Request, classes: Sequence[str] | None = None) -> Offer:
    """The file needs no training images for this."""
    arrays, notes = _read_npz(path)
    key = next((key for key in ("test", "val") if {f"x_{key}", f"y_{key}"} & {*arrays}), "train")
    images, labels = _checked_pair(
        key, arrays.get(f"x_{key}"), arrays.get(f"y_{key}"), request.class_names
    )
    if classes is not None:
        picked = np.isin(labels.astype(str), classes)
        notes += other_classes(int((~picked).sum()))
        images, labels = checked_images(images[picked], f"x_{key} in those classes"), labels[picked]
    names = request.class_names
    if request.numbered and labels.dtype.kind == "i" and not any(map(str.isdigit, names)):
        names = [str(number) for number in range(len(names))]
    numbers = class_numbers(labels.astype(str).tolist(), names, f"y_{key}")
    split = Split(request.pixel_scale.read(images, f"x_{key}"), numbers)
    return Offer("validation" if key == "val" else key, split, notes)


def _read_npz(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The arguments of `from_arrays`, and a note on other arrays. Pickles are never run."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not a whole .npz file. Write one with numpy.savez.")
    known = {f"{kind}_{word}": f"{kind}_{_SUFFIXES[word]}" for kind in "xy" for word in _SUFFIXES}
    try:
        with np.load(path, allow_pickle=False) as file:
            used = [name for name in file if name.lower() in known]
            others = [name for name in file if name not in used]
            arrays = {known[name.lower()]: file[name] for name in used}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} must hold plain arrays of numbers or text: {error}") from error
    if not arrays:
        raise ValueError(f"{path} must hold x_train, y_train, x_test and y_test. It has: {others}")
    if len(arrays) < len(used):
        raise ValueError(f"{path} has two names for one array, among {used}. Keep one.")
    return arrays, [f"Not used from {path.name}: {', '.join(others)}."] if others else []


def _checked_pair(
    split: str, images: Any, labels: Any, known: Sequence[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """One split's images with a channel axis, and its labels as a vector of integers or text."""
    if images is None or labels is None:
        raise ValueError(f"{'x' if images is None else 'y'}_{split} is missing.")
    images, labels = (
        checked_images(images, f"x_{split}"),
        _checked_labels(labels, f"y_{split}", known),
    )
    if len(images) != len(labels):
        raise ValueError(
            f"x_{split} has {len(images):,} images, but y_{split} has {len(labels):,} labels."
        )
    return images, labels


def _checked_labels(labels: Any, name: str, known: Sequence[str]) -> np.ndarray:
    """`astype(str)` turns None into "None", so in an array of text that must be a `known` class."""
    as_text = isinstance(labels, np.ndarray) and labels.dtype.kind in "SU"
    missing = _MISSING | ({"None"} - {*known} if as_text else set())
    labels = np.asarray(labels.tolist() if np.ma.is_masked(labels) else labels)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.ndim == 2 and labels.dtype.kind in "buif":
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise ValueError(f"Each row of {name} must be one-hot: a single 1 among zeros.")
        labels = labels.argmax(axis=1)
    if labels.ndim != 1:
        raise ValueError(
            f"{name} must hold integers, text or one-hot rows. Its shape is {labels.shape}."
        )
    if labels.dtype.kind in "bui":
        return labels.astype("int64")
    values = [each.decode() if isinstance(each, bytes) else each for each in labels.tolist()]
    for row, value in enumerate(values):
        whole = isinstance(value, Real) and float(value).is_integer()
        if not (whole or (isinstance(value, str) and value.strip() not in missing)):
            raise ValueError(
                f"{name} must hold integers, text or one-hot rows, not fractions or missing "
                f"labels. Row {row} has {value!r}."
                + " If that is a class, rename it, or give the labels as a list."
                * (value == "None")
            )
    return labels.astype("int64") if labels.dtype.kind == "f" else np.array(values, str)
