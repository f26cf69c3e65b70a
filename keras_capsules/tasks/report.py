"""How a model did on some images."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_capsules.ops import top_classes
from keras_capsules.tasks.targets import listed_classes


@dataclasses.dataclass(frozen=True, eq=False)
class Report:
    """A model's answers beside the true classes. An image is right only if all its objects are."""

    class_names: Sequence[str]
    labels: np.ndarray = dataclasses.field(repr=False)
    """Each image's class numbers in ascending order, filled up with -1 to the longest row."""
    predictions: np.ndarray = dataclasses.field(repr=False)
    """Likewise. An image gets as many answers as it has labels."""
    split: str = "all"
    """`"test"`, `"validation"`, or `"all"` for images that came without a split."""
    left_out: int = 0
    """How many images were not scored, because the run has seen them or their class is unclear."""
    notes: Sequence[str] = ()
    """Why they were left out, and what could not be checked."""
    paths: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Where each scored image is: a path in its folder, or a row of its array."""

    @classmethod
    def of(
        cls, class_names: Sequence[str], labels: np.ndarray, scores: np.ndarray, **about: Any
    ) -> Self:
        """Judge scores against class numbers or multi-hot rows."""
        true = listed_classes(labels)
        chosen = keras.ops.convert_to_numpy(top_classes(scores, (true >= 0).sum(axis=1)))
        return cls(class_names, true, listed_classes(chosen), **about)

    @property
    def count(self) -> int:
        """How many images were scored."""
        return len(self.labels)

    @property
    def wrong(self) -> list:
        """The images that got a wrong answer, as their paths or as rows of their array."""
        rows = np.flatnonzero((self.labels != self.predictions).any(axis=1))
        return (rows if self.paths is None else self.paths[rows]).tolist()

    @property
    def mistakes(self) -> int:
        return len(self.wrong)

    @property
    def error(self) -> float:
        return self.mistakes / self.count

    @property
    def support(self) -> np.ndarray:
        """The images of each class."""
        return self._count(self.labels)

    @property
    def recall(self) -> np.ndarray:
        """For each class; NaN where it has no images."""
        return self._hits_over(self.support)

    @property
    def precision(self) -> np.ndarray:
        """For each class; NaN where it was never predicted."""
        return self._hits_over(self._count(self.predictions))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have images."""
        return float(np.nanmean(self.recall))

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always giving the most common answer."""
        return float(_row_counts(self.labels).max() / self.count)

    @property
    def constant(self) -> bool:
        """Whether images of several classes all got one answer."""
        return len(_row_counts(self.predictions)) == 1 < len(_row_counts(self.labels))

    def confusion(self, classes: Sequence[int]) -> np.ndarray:
        """Counts among those classes, with true classes as rows and predicted ones as columns."""
        hits, spurious = (
            _among(self.labels, self.predictions),
            ~_among(self.predictions, self.labels),
        )
        true = np.concatenate([self.labels[hits], self.labels[~hits]])
        given = np.concatenate([self.labels[hits], self.predictions[spurious]])
        return (true == np.c_[classes]).astype(int) @ (given == np.c_[classes]).T

    def __str__(self) -> str:
        """A table of the classes, then the figures and what they were measured on."""
        width = max(5, *map(len, self.class_names))
        lines = [f"{'class':<{width}}  precision   recall   images"]
        columns = (self.class_names, self.precision, self.recall, self.support)
        for name, *shares, support in zip(*columns, strict=True):
            precision, recall = ("-" if np.isnan(share) else f"{share:.2%}" for share in shares)
            lines.append(f"{name:<{width}}  {precision:>9}  {recall:>7}  {support:>7,}")
        lines += [
            f"\nSplit: {self.split} ({self.count:,} scored, {self.left_out:,} left out)",
            f"Error: {self.error:.2%} ({self.mistakes:,} of {self.count:,})",
            f"Accuracy: {1 - self.error:.2%}",
            f"Balanced accuracy: {self.balanced_accuracy:.2%}",
            f"Majority baseline: {self.majority_baseline:.2%}",
        ]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _count(self, numbers: np.ndarray) -> np.ndarray:
        return np.bincount(numbers[numbers >= 0], minlength=len(self.class_names))

    def _hits_over(self, totals: np.ndarray) -> np.ndarray:
        hits = self.labels[_among(self.labels, self.predictions)]
        return self._count(hits) / np.where(totals, totals, np.nan)


def _among(numbers: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which numbers are in the same row of `others`."""
    return (numbers[:, :, None] == others[:, None, :]).any(axis=2)


def _row_counts(rows: np.ndarray) -> np.ndarray:
    return np.unique(rows, axis=0, return_counts=True)[1]
