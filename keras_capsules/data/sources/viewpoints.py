"""smallNORB's tests of novel viewpoints, from "Matrix Capsules with EM Routing"."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from keras_capsules.data.sources.arrays import from_npz
from keras_capsules.data.sources.public import from_tfds, tfds_column
from keras_capsules.data.splits import Data, Split

VIEWS = {"azimuth": range(0, 36, 2), "elevation": range(9)}
"""The labels of the original files. Azimuths are tens of degrees, and elevations are numbered."""
FAMILIAR = {"azimuth": (30, 32, 34, 0, 2, 4), "elevation": (0, 1, 2)}


def novel_views(pose: str, toys: Path | None = None, data_dir: Path | None = None) -> Data:
    """Train on a third of the views. Test on other toys, in those views and in the rest.

    Args:
        pose: `"azimuth"` or `"elevation"`.
        toys: An `.npz` of smallNORB with its poses, in place of the download.
        data_dir: As for `from_tfds`.
    """
    if toys is None:
        data, step = from_tfds("smallnorb", data_dir), VIEWS[pose].step
        views = {
            name: step * tfds_column("smallnorb", name, f"label_{pose}") for name in data.splits
        }
        return _by_view(data, pose, views)
    data = dataclasses.replace(from_npz(toys), validation=None, notes=())
    if data.test is None:
        raise ValueError(f"{toys} needs x_test and y_test.")
    with np.load(toys, allow_pickle=False) as file:
        views = {"test": _column(file, f"{pose}_test", data.test, VIEWS[pose])}
        if f"{pose}_train" in file:
            views["train"] = _column(file, f"{pose}_train", data.train, VIEWS[pose])
            return _by_view(data, pose, views)
        instances = _column(file, "instance_test", data.test, range(10))
    trains, toy_counts = _first_toys(data.test.labels, instances)
    caveat = (
        "This copy of smallNORB has poses for its test toys only, so {} of those toys train and "
        "the other {} test. Its errors cannot be compared with published ones."
    ).format(*toy_counts)
    data = dataclasses.replace(
        data, train=data.test.subset(trains), test=data.test.subset(~trains), caveat=caveat
    )
    return _by_view(data, pose, {"train": views["test"][trains], "test": views["test"][~trains]})


def _by_view(data: Data, pose: str, views: Mapping[str, np.ndarray]) -> Data:
    train, test = (np.isin(views[name], FAMILIAR[pose]) for name in ("train", "test"))
    if data.test is None or not (train.any() and test.any()) or test.all():
        raise ValueError(
            f"The training toys need the {pose}s {FAMILIAR[pose]}, and the test toys need those "
            "and others."
        )
    return dataclasses.replace(
        data,
        train=data.train.subset(train).for_training(),
        test=data.test.subset(test),
        novel=data.test.subset(~test),
    )


def _first_toys(labels: np.ndarray, instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the larger half of each class's toys. Also counts the toys on each side."""
    marked, counts = np.zeros(len(labels), bool), np.zeros(2, int)
    for label in np.unique(labels):
        first, rest = np.array_split(np.unique(instances[labels == label]), 2)
        if not len(rest):
            raise ValueError("Each class needs two test toys, one to train on and one to test on.")
        marked |= (labels == label) & np.isin(instances, first)
        counts += len(first), len(rest)
    return marked, counts


def _column(file: Mapping[str, np.ndarray], key: str, split: Split, allowed: range) -> np.ndarray:
    values = file[key].ravel() if key in file else np.zeros(0)
    if len(values) != len(split) or not np.isin(values, allowed).all():
        raise ValueError(
            f"The file of toys needs an array {key}, with one of the labels {allowed[0]}, "
            f"{allowed[1]}, ... {allowed[-1]} for each of its {len(split):,} images."
        )
    return values
