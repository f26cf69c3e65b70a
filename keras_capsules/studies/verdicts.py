"""Which of a comparison's models beat which."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from keras_capsules._checks import check_choice
from keras_capsules.studies.results import Result, p_value
from keras_capsules.studies.rows import Row

LEVEL = 0.05
"""The chance that a comparison names any winner among equally good models."""
CLOSE = "too close to call"


class Verdict(NamedTuple):
    """On two models and one test set."""

    split: str
    first: str
    second: str
    gap: float | None
    """The first model's mean error less the second's."""
    p: float | None
    """Corrected for the number of verdicts. It needs two finished runs of each model."""
    winner: str | None
    words: str


def by_model(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Each model's rows, in the order in which the models were first run."""
    labels = dict.fromkeys(row["model"] for row in rows)
    return {label: [row for row in rows if row["model"] == label] for label in labels}


def split_titles(rows: Sequence[Row]) -> dict[str, str]:
    """The test sets that the rows have errors for."""
    novel = any("novel_error" in row for row in rows)
    return {"test": "familiar error", "novel": "novel error"} if novel else {"test": "test error"}


def verdicts(rows: Sequence[Row], controls: Sequence[str] = ()) -> list[Verdict]:
    """Test every pair of models on each test set, or only the other models against `controls`."""
    models = by_model(rows)
    for label in controls:
        check_choice("control", label, models)
    others = [label for label in models if label not in controls]
    pairs = [*itertools.product(others, dict.fromkeys(controls))]
    results = {
        (split, label): Result.of(each, split)
        for label, each in models.items()
        for split in split_titles(rows)
    }
    cases = {
        (split, first, second): (results[split, first], results[split, second])
        for first, second in pairs or itertools.combinations(models, 2)
        for split in split_titles(rows)
    }
    tested = [key for key, pair in cases.items() if min(len(each.errors) for each in pair) > 1]
    corrected = dict(zip(tested, holm([p_value(*cases[key]) for key in tested]), strict=True))
    return [_verdict(*key, *pair, corrected.get(key)) for key, pair in cases.items()]


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, by Holm's method.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, (p, place) in enumerate(sorted(zip(p_values, itertools.count()))):
        corrected[place] = highest = min(max(highest, p * (len(p_values) - rank)), 1.0)
    return corrected


def _verdict(split: str, first: str, second: str, a: Result, b: Result, p: float | None) -> Verdict:
    gap = a.mean - b.mean if a.errors and b.errors else None
    label, leader = (first, a) if (gap or 0) < 0 else (second, b)
    winner = None
    if p is None:
        words = "no verdict: runs diverged" if a.diverged or b.diverged else f"{CLOSE} on one seed"
    elif p >= LEVEL:
        words = CLOSE
    elif leader.diverged:  # the mean of its other seeds flatters it
        words = "no verdict: runs diverged"
    else:
        winner, words = label, f"{label} is better"
    return Verdict(split, first, second, gap, p, winner, words)
