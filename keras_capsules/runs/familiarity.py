"""How like its training images a run finds another image."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Self

import numpy as np

from keras_capsules._files import atomically
from keras_capsules.data.splits import evenly_spread

UNFAMILIAR = 0.02
"""An image below this familiarity counts as unlike the training images."""

REFERENCE = 200
"""With fewer validation images, training images fill the scale up to this many."""


@dataclasses.dataclass(frozen=True, eq=False)
class Gallery:
    """The features of a run's training images."""

    features: np.ndarray
    """Of length 1, in float16."""
    rows: np.ndarray
    """Which row of the run's manifest each one is."""
    usual: np.ndarray
    """In rising order, the cosines of ordinary images to their nearest training image."""

    @classmethod
    def of(
        cls, train: np.ndarray, rows: np.ndarray, validation: np.ndarray, kin: np.ndarray
    ) -> Self:
        """Training images of the same `kin`, copies or a group, are not measured on each other."""
        known, some = _unit(train), evenly_spread(len(train), max(REFERENCE - len(validation), 0))
        gallery = cls(known.astype("float16"), rows, np.zeros(0))
        fillers = np.where(kin[some, None] == kin, -1, known[some] @ known.T).max(axis=1)
        usual = np.concatenate([gallery.nearest(validation)[1][:, 0], fillers])
        return dataclasses.replace(gallery, usual=np.sort(usual))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                return cls(**file)
        except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged. Without it, the run still predicts.") from error

    def save(self, path: Path) -> None:
        with atomically(path) as partial:
            np.savez(partial, **vars(self))

    def nearest(self, features: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The manifest rows of the nearest training images, and the cosines to them."""
        known, rows, cosines = self.features.astype("float32"), [], []
        for some in np.array_split(_unit(features), len(features) // 256 + 1):
            each = some @ known.T
            best = np.argsort(-each)[:, :count] if count > 1 else each.argmax(1, keepdims=True)
            rows.append(self.rows[best])
            cosines.append(np.take_along_axis(each, best, 1))
        return np.concatenate(rows), np.concatenate(cosines)

    def familiarity(self, features: np.ndarray) -> np.ndarray:
        """The share of ordinary images that lie further from the training images."""
        usual = self.usual.clip(-1, 1)  # the scale ends as far below them as they spread
        steps = np.concatenate([[usual[0] - np.ptp(usual) - 1e-3], usual, [1]])
        shares = np.linspace(0, 1, len(steps))
        shares[1] = min(shares[1], UNFAMILIAR)  # however few they are, beyond them all is strange
        return np.interp(self.nearest(features)[1][:, 0], steps, shares)


def _unit(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
