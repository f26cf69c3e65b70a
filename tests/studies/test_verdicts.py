import numpy as np
import pytest
from scipy import stats

import keras_capsules as kc
from keras_capsules import studies
from keras_capsules.studies.results import Result, p_value
from keras_capsules.studies.rows import packed_mistakes


def rows_of(label, wrong, diverged=0):
    about = {"model": label, "parameters": "7", "seconds": "1", "caveat": ""}
    rows = [about | {"status": "diverged", "seconds": ""}] * diverged
    for each in wrong:
        report = kc.Report("ab", np.zeros((len(each), 1), int), np.c_[each].astype(int))
        scores = {"test_error": each.mean(), "test_images": len(each)}
        rows.append(about | scores | {"status": "finished", "wrong": packed_mistakes(report)})
    return rows


def simulated(rng, hardness, seeds, luck=0.0, own=0.0, noise=0.3, error=0.15):
    """Mistakes from what is hard for all, hard for this model, and each seed's luck and noise."""
    count = len(hardness)
    ease = hardness + own * rng.normal(size=count) + noise * rng.normal(size=(seeds, count))
    ease = ease / np.sqrt(1 + own**2 + noise**2) + luck * rng.normal(size=(seeds, 1))
    return ease < stats.norm.ppf(error)


@pytest.mark.parametrize(
    ("models", "seeds", "sources"),
    [(2, 3, {"luck": 0.3}), (2, 2, {"luck": 0.1, "own": 0.7}), (4, 3, {"own": 0.7, "noise": 0})],
)
def test_equally_good_models_rarely_have_a_winner(models, seeds, sources, rng):
    winners = 0
    for hardness in rng.normal(size=(200, 1000)):
        runs = (rows_of(f"{n}", simulated(rng, hardness, seeds, **sources)) for n in range(models))
        winners += any(each.winner for each in studies.verdicts([r for m in runs for r in m]))
    assert winners <= 0.06 * 200


def test_without_seed_noise_it_is_mcnemars_test():
    images = np.arange(1000)
    first, second = images < 302, (images < 300) | (images >= 988)
    results = [Result.of(rows_of("", [each] * 3)) for each in (first, second)]
    assert p_value(*results) == pytest.approx(stats.chi2.sf((12 - 2 - 1) ** 2 / (12 + 2), 1))


def test_on_endless_images_it_is_welchs_test():
    first, second = [0.10, 0.12, 0.11], [0.13, 0.19, 0.15, 0.16]
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    results = (Result(each, 0, 10**14) for each in (first, second))
    assert p_value(*results) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("seeds", "diverged", "words"),
    [
        (3, (0, 0), "good is better"),
        (3, (0, 1), "good is better"),
        (3, (1, 0), "no verdict: runs diverged"),
        (1, (0, 0), "too close to call on one seed"),
        (0, (2, 2), "no verdict: runs diverged"),
    ],
)
def test_a_clear_gap_wins_unless_seeds_are_missing(seeds, diverged, words, rng):
    hardness = rng.normal(size=2000)
    rows = rows_of("good", simulated(rng, hardness, seeds, error=0.1), diverged[0])
    rows += rows_of("bad", simulated(rng, hardness, seeds, error=0.2), diverged[1])
    assert f"| good | bad | {words}" in studies.table(rows)


def test_controls_leave_out_the_other_pairs(rng):
    rows = [row for label in "abc" for row in rows_of(label, rng.random((2, 50)) < 0.2)]
    assert [each[1:3] for each in studies.verdicts(rows, ["a"])] == [("b", "a"), ("c", "a")]
