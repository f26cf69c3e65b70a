"""How a model did on some images."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_capsules.ops import class_indicators, top_classes
from keras_capsules.tasks.calibration import calibration_error
from keras_capsules.tasks.targets import answer_scores, answers, listed_classes, named_classes


@dataclasses.dataclass(frozen=True, eq=False)
class Report:
    """A model's answers beside the true classes, as `Run.evaluate` gives them.

    It prints as a table. An image is right only if all its objects are.

    >>> scores = np.array([[0.9, 0.1], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6]])
    >>> report = kc.Report.of(["cat", "dog"], np.array([0, 0, 1, 1]), scores)
    >>> report.error, report.recall.tolist()
    (0.25, [0.5, 1.0])
    >>> report.mistake_rows()
    [(1, 'cat', 'dog', 0.8)]
    >>> report.confusion([0, 1]).tolist()
    [[1, 1], [0, 2]]
    """

    class_names: Sequence[str]
    """The name of each class number."""
    labels: np.ndarray = dataclasses.field(repr=False)
    """Each image's class numbers in ascending order, filled up with -1 to the longest row."""
    predictions: np.ndarray = dataclasses.field(repr=False)
    """The answers, likewise. An image gets as many as it has labels, unless `multi_label`."""
    split: str = "all"
    """`"test"`, `"validation"`, or `"all"` for images that came without a split."""
    left_out: int = 0
    """How many images were not scored, because the run has seen them or their class is unclear."""
    notes: Sequence[str] = ()
    """Why they were left out, and what could not be checked."""
    paths: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Each scored image's path in its folder, or its row in its array."""
    scores: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """The score of each image's answer; of several answers, the lowest."""
    calibration_error: float | None = None
    """How far the probabilities are from how often they are right, if the model gives any."""
    multi_label: bool = False
    """Whether the model had to find how many classes each image has."""

    @classmethod
    def of(
        cls,
        class_names: Sequence[str],
        labels: np.ndarray,
        scores: np.ndarray,
        probabilities: bool = False,
        multi_label: bool = False,
        **about: Any,
    ) -> Self:
        """Judge scores against the true classes.

        Args:
            class_names: The name of each class number.
            labels: Class numbers, `(images,)`, or multi-hot rows, `(images, classes)`.
            scores: The model's scores, `(images, classes)`.
            probabilities: Whether the scores are probabilities, whose calibration is then measured.
            multi_label: Whether the model had to find how many classes each image has.
            **about: Other fields of the report, such as `paths`.

        Returns:
            The `Report`.
        """
        scores = keras.ops.convert_to_numpy(scores)
        present = keras.ops.convert_to_numpy(class_indicators(labels, scores.shape[1])) > 0
        if multi_label:
            chosen = answers(scores, multi_label)
        else:
            chosen = keras.ops.convert_to_numpy(top_classes(scores, present.sum(axis=1)))
        about["scores"] = lowest = answer_scores(scores, chosen)
        if probabilities and multi_label:
            about["calibration_error"] = calibration_error(scores, present)
        elif probabilities and present.sum() == len(present):
            about["calibration_error"] = calibration_error(lowest, present[chosen])
        width = max(each.sum(axis=1).max() for each in (present, chosen))
        true, given = (listed_classes(each, width) for each in (present, chosen))
        return cls(class_names, true, given, multi_label=multi_label, **about)

    @property
    def count(self) -> int:
        """How many images were scored."""
        return len(self.labels)

    @property
    def wrong(self) -> list:
        """The images that got a wrong answer, as their paths or as rows of their array."""
        rows = self._wrong_rows
        return (rows if self.paths is None else self.paths[rows]).tolist()

    def mistake_rows(self) -> list[tuple]:
        """List the path, the label, the answer and its score of each mistake, the surest first."""
        rows, names = self._wrong_rows, self.class_names
        scores = np.zeros(len(rows)) if self.scores is None else self.scores[rows]
        true = [named_classes(row, names) for row in self.labels[rows]]
        given = [named_classes(row, names) for row in self.predictions[rows]]
        table = zip(self.wrong, true, given, (round(float(s), 6) for s in scores), strict=True)
        return sorted(table, key=lambda row: -row[-1])

    @property
    def mistakes(self) -> int:
        """How many images got a wrong answer."""
        return len(self.wrong)

    @property
    def error(self) -> float:
        """The share of images that got a wrong answer."""
        return self.mistakes / self.count

    @property
    def support(self) -> np.ndarray:
        """How many images each class has."""
        return self._count(self.labels)

    @property
    def recall(self) -> np.ndarray:
        """The share of each class's images that were found, or NaN where it has no images."""
        return self._hits_over(self.support)

    @property
    def precision(self) -> np.ndarray:
        """The share of each class's answers that were right, or NaN where it was never given."""
        return self._hits_over(self._count(self.predictions))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have images."""
        return float(np.nanmean(self.recall))

    @property
    def mean_f1(self) -> float:
        """The mean F1 score of the classes that have images or answers."""
        return float(np.nanmean(2 * self._hits_over(self.support + self._count(self.predictions))))

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always giving the most common answer."""
        return float(_row_counts(self.labels).max() / self.count)

    @property
    def constant(self) -> bool:
        """Whether images of several classes all got one answer."""
        return len(_row_counts(self.predictions)) == 1 < len(_row_counts(self.labels))

    def confusion(self, classes: Sequence[int]) -> np.ndarray:
        """Count how often each class was taken for each other one.

        Args:
            classes: The numbers of the classes to count.

        Returns:
            A square array, with true classes as rows and predicted ones as columns.
        """
        if self.multi_label:
            raise ValueError("Images with any number of labels have no confusion matrix.")
        hits = _among(self.labels, self.predictions)
        spurious = ~_among(self.predictions, self.labels)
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
        if self.multi_label:
            lines += [f"Mean F1: {self.mean_f1:.2%} (an image is right only if all its labels are)"]
        if self.calibration_error is not None:
            fitted = " (temperatures are fitted on this split)" * (self.split == "validation")
            lines += [f"Calibration error: {self.calibration_error:.2%}{fitted}"]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    @property
    def _wrong_rows(self) -> np.ndarray:
        return np.flatnonzero((self.labels != self.predictions).any(axis=1))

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
