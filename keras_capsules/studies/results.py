"""What the runs of one model come to, and whether those of two models differ."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from keras_capsules.studies.rows import Row, unpacked_mistakes


class Result(NamedTuple):
    """One model's errors on one test set."""

    errors: list[float]
    """Of every seed that did not diverge."""
    diverged: int
    images: int
    wrong: np.ndarray | None = None
    """`(seeds, images)`, where every run has stored its mistakes."""

    @classmethod
    def of(
        cls, rows: Sequence[Row], split: str = "test", figure: Callable[[Row], float] | None = None
    ) -> Self:
        """From a model's rows. `figure` reads another error than the final one from a row."""
        good = [row for row in rows if row["status"] == "finished"]
        images = int(good[0][f"{split}_images"]) if good else 0
        finals = [float(row[f"{split}_error"]) for row in good]
        errors = [*map(figure, good)] if figure else finals
        packed = [row.get(wrong_column(split), "") for row in good]
        stored = good and all(packed) and errors == finals
        wrong = np.array([unpacked_mistakes(each, images) for each in packed]) if stored else None
        return cls(errors, len(rows) - len(good), images, wrong)

    @property
    def runs(self) -> int:
        return len(self.errors) + self.diverged

    @property
    def mean(self) -> float:
        return statistics.mean(self.errors)

    @property
    def spread(self) -> float:
        """The standard deviation over seeds."""
        return statistics.stdev(self.errors) if len(self.errors) > 1 else 0.0

    @property
    def counting(self) -> float:
        """The deviation that the size of the test set alone gives an error."""
        return math.sqrt(self.mean * (1 - self.mean) / self.images)

    @property
    def wavering(self) -> float:
        """The variance that the mean gets from images that only some seeds get wrong."""
        if self.wrong is None or len(self.errors) < 2:
            return 0.0
        return float(self.wrong.var(axis=0, ddof=1).mean() / self.wrong.size)

    @property
    def seed_variance(self) -> float:
        """Of the mean. A few seeds can agree by luck, but not more than their mistakes allow."""
        return max(self.spread**2 / len(self.errors), self.wavering)

    def __str__(self) -> str:
        words = [f"{self.mean:.2%}"] if self.errors else []
        words += [f"± {100 * self.spread:.2f}"] * (len(self.errors) > 1)
        words += [f"({self.diverged} diverged)"] * bool(self.diverged)
        return " ".join(words) or "not run"


def wrong_column(split: str) -> str:
    """Where a row has its packed mistakes."""
    return "wrong" if split == "test" else f"{split}_wrong"


def p_value(first: Result, second: Result) -> float:
    """The chance of so large a gap between equally good models, on other seeds and other images.

    The gap has a variance from the seeds, which is estimated from a few of them as in Welch's
    test, and one from the images, which is paired as in McNemar's. It is significant at level p if

        gap² > t(p)² · seed variance + z(p)² · image variance

    Each variance has its own quantile, as in Banerjee's interval, because one quantile for their
    sum calls too many winners when the seeds are few. A single seed adds no variance of its own.
    """
    from scipy import optimize, special

    pair = first, second
    gap = abs(first.mean - second.mean) - 1 / first.images  # errors come in whole images
    if first.wrong is None or second.wrong is None:
        images = first.counting**2 + second.counting**2
    else:
        differences = first.wrong.mean(axis=0) - second.wrong.mean(axis=0)
        images = np.mean(differences**2) / first.images
        images = max(images - first.wavering - second.wavering, 0)  # which the seeds account for
    seeds = sum(each.seed_variance for each in pair)
    doubt = sum(each.seed_variance**2 / max(len(each.errors) - 1, 1) for each in pair)
    freedom = seeds**2 / doubt if doubt else 1

    def excess(log_p: float) -> float:
        tail = math.exp(log_p) / 2
        t, z = special.stdtrit(freedom, tail), special.ndtri(tail)
        return gap - math.sqrt(t**2 * seeds + z**2 * images)

    if excess(0) <= 0:
        return 1.0
    return math.exp(_LEAST if excess(_LEAST) >= 0 else optimize.brentq(excess, _LEAST, 0))


_LEAST = math.log(1e-12)
