"""The one split of a comparison, which depends on no run's seed."""

import dataclasses
import hashlib

import numpy as np

from keras_capsules.data import Data, Split
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.partition import with_validation
from keras_capsules.training.division import Division

TEST_SHARE = 0.2


def split_once(data: Data, validation: float) -> Data:
    """The data with a test split that nothing is chosen on, and that share for validation."""
    published = data.published and data.test is not None
    if data.test is None:
        if data.validation:
            train, test, origin = data.train, data.validation, "its validation images"
        else:
            train, test = _drawn(data, TEST_SHARE)
            origin = f"about {TEST_SHARE:.0%} of its images"
        if not len(test):
            raise ValueError("The data has no test split, and too few images or groups for one.")
        caveat = f"The data has no test split, so {origin} are the test. No run used them."
        caveat = f"{data.caveat} {caveat}".strip()
        data = dataclasses.replace(data, train=train, validation=None, test=test, caveat=caveat)
    if validation and not data.validation:
        train, aside = _drawn(data, validation)
        data = dataclasses.replace(data, train=train, validation=aside or None)
    object.__setattr__(data, "published", published)
    return data


def _drawn(data: Data, share: float) -> tuple[Split, Split]:
    """Part the training images as `train` does, with copies and groups kept on one side."""
    train = data.train
    together = train.groups, train.labels if data.multi_label else None
    manifest = with_validation(Manifest.of(data.splits), share, 0, *together)
    drawn = manifest.splits[: len(train.labels)] == "validation"
    rest, aside = (train.subset(np.flatnonzero(rows)) for rows in (~drawn, drawn))
    return rest, dataclasses.replace(aside, training=False)


def fingerprint(division: Division) -> str:
    """Of which images train and which are scored. How files are decoded does not change it."""
    manifest = division.manifest
    parts = [manifest.hashes[:, 1], manifest.targets]
    parts += [np.r_[len(each.images), each.rows] for each in division.scored.values()]
    return "sha256:" + hashlib.sha256(b"".join(each.tobytes() for each in parts)).hexdigest()[:16]
