"""How like its training images a run finds another image."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from keras_capsules._files import atomically
from keras_capsules.data.splits import evenly_spread

UNFAMILIAR = 0.02
"""An image below this familiarity counts as unlike the training images."""

REFERENCE = 200
"""With fewer validation images, training images fill the scale up to this many."""

FOLDS = 10
"""Those are measured in this many turns, each on classes that are fitted without them."""

SHRINKAGE = 10
"""Every direction is given this many times the mean variance, as few images show few of them."""

MAX_RESIDUALS = 2000


class Classes(NamedTuple):
    """A Gaussian for each class of unit features. All have the same covariance."""

    centres: np.ndarray
    slack: np.ndarray
    """The directions in which a class varies. A step along one counts for less, by its length."""

    @classmethod
    def of(cls, features: np.ndarray, targets: np.ndarray) -> Self:
        names, members = np.unique(targets, return_inverse=True)
        centres = np.stack([features[members == each].mean(0) for each in range(len(names))])
        some = evenly_spread(len(features), MAX_RESIDUALS)
        _, spread, axes = np.linalg.svd(features[some] - centres[members[some]], False)
        floor = SHRINKAGE * np.sum(spread**2) / features.shape[1] + 1e-6
        return cls(centres, axes * (spread / np.sqrt(spread**2 + floor))[:, None])

    def likeness(self, features: np.ndarray) -> np.ndarray:
        """1 - d² / 2, where d is the scaled Mahalanobis distance to the nearest class."""
        centres = self.centres.astype("float32")
        pulls = centres - centres @ self.slack.T @ self.slack
        sizes = np.sum(pulls * centres, axis=1) / 2
        return np.concatenate(
            [
                (1 + np.sum((some @ self.slack.T) ** 2, axis=1)) / 2
                + (some @ pulls.T - sizes).max(axis=1)
                for some in _in_parts(features)
            ]
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Gallery:
    """The features of a run's training images."""

    features: np.ndarray
    """Of length 1, in float16."""
    rows: np.ndarray
    """Which row of the run's manifest each one is."""
    usual: np.ndarray
    """In rising order, the likeness of ordinary images to the classes."""
    classes: Classes

    @classmethod
    def of(
        cls,
        train: np.ndarray,
        targets: np.ndarray,
        rows: np.ndarray,
        validation: np.ndarray,
        kin: np.ndarray,
    ) -> Self:
        """Training images of the same `kin`, copies or a group, are not measured on each other."""
        known, some = _unit(train), evenly_spread(len(train), max(REFERENCE - len(validation), 0))
        classes, folds = Classes.of(known, targets), np.unique(kin, return_inverse=True)[1] % FOLDS
        usual, alone = [classes.likeness(validation)], []
        for fold in np.unique(folds[some]):
            others, measured = folds != fold, some[folds[some] == fold]
            without = Classes.of(known[others], targets[others]) if others.any() else classes
            found, fair = (
                without.likeness(known[measured]),
                np.isin(targets[measured], targets[others]),
            )
            usual.append(found[fair])
            alone.append(found[~fair])  # with nothing left of their class, they would seem strange
        scale = np.concatenate(usual if sum(map(len, usual)) else alone)
        return cls(known.astype("float16"), rows, np.sort(scale), classes)

    @property
    def false_alarms(self) -> float:
        """The share of ordinary images that count as unfamiliar, higher on a short scale."""
        return max(UNFAMILIAR, 1 / (len(self.usual) + 1))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                features = file["features"]
                # In a file without classes each image is its own, and the likeness is its cosine.
                classes = Classes(file.get("centres", features), file.get("slack", features[:0]))
                return cls(features, file["rows"], file["usual"], classes)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged. Without it, the run still predicts.") from error

    def save(self, path: Path) -> None:
        with atomically(path) as partial:
            arrays: dict[str, Any] = {"features": self.features, **self.classes._asdict()}
            np.savez(partial, rows=self.rows, usual=self.usual, **arrays)

    def nearest(self, features: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The manifest rows of the nearest training images, and the cosines to them."""
        known, rows, cosines = self.features.astype("float32"), [], []
        for some in _in_parts(features):
            each = some @ known.T
            best = np.argsort(-each)[:, :count]
            rows.append(self.rows[best])
            cosines.append(np.take_along_axis(each, best, 1))
        return np.concatenate(rows), np.concatenate(cosines)

    def familiarity(self, features: np.ndarray) -> np.ndarray:
        """The share of ordinary images that lie further from every class."""
        usual = self.usual.clip(-1, 1)  # the scale ends as far below them as they spread
        steps = np.concatenate([[usual[0] - np.ptp(usual) - 1e-3], usual, [1]])
        shares = np.linspace(0, 1, len(steps))
        shares[1] = min(shares[1], UNFAMILIAR)  # however few they are, beyond them all is strange
        return np.interp(self.classes.likeness(features), steps, shares)


def _in_parts(features: np.ndarray) -> list[np.ndarray]:
    return np.array_split(_unit(features), len(features) // 256 + 1)


def _unit(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
