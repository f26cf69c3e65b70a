"""The papers' headline figures beside our long runs, and the verdicts that those allow."""

import json
import math
import statistics

from benchmarks.papers.claims import UNTESTED, compare
from benchmarks.papers.outcomes import finished_runs, result
from keras_capsules.studies.papers.cells import CELLS
from keras_capsules.studies.results import p_value
from keras_capsules.studies.tables import markdown

TITLES = {
    "entropy-1-mnist": "MNIST",
    "entropy-1-smallnorb": "smallNORB (ours on a JPEG copy)",
    "dilution-1-mnist": "MNIST, CapsNet",
    "dilution-1-multimnist": "MultiMNIST, CapsNet",
    "dilution-2-cifar10_8": "CIFAR-10, CapsNet with 8 types",
    "dilution-2-cifar10": "CIFAR-10, CapsNet with 64 types",
}
MNIST, CIFAR10 = "entropy-1-mnist", "dilution-2-cifar10_8"
SEEDS = 3


def cell_of(table, row):
    return next(cell for cell in CELLS if (cell.table, cell.row) == (table, row))


def epochs(run):
    return json.loads(run["test_errors"])


def last_ten(run):
    return statistics.mean(epochs(run)[-10:])


def reached(cell, ours):
    """Within two deviations, of the counting error of both figures and the spread of our seeds."""
    published = cell.published / 100
    standard_error = max(ours.spread, ours.counting) / math.sqrt(len(ours.errors))
    deviation = math.hypot(standard_error, math.sqrt(published * (1 - published) / ours.images))
    return ours.mean - published <= 2 * deviation


def table():
    rows = []
    for cell in (cell for cell in CELLS if cell.table in TITLES):
        for budget in ("paper", "long"):
            if not (runs := finished_runs(cell, budget)):
                continue
            ours, by_epoch = result(cell, budget), ["", ""]
            if cell.table.startswith("entropy"):
                figures = (last_ten, lambda run: min(epochs(run)))
                by_epoch = [f"{result(cell, budget, figure=each).mean:.2%}" for each in figures]
            published = cell.published_text or "our control"
            matched = ("yes" if reached(cell, ours) else "no") if cell.published else ""
            rows.append(
                [TITLES[cell.table], cell.row, published, f"**{ours}**", len(runs), matched]
            )
            rows[-1] += by_epoch
            break
    header = ["data", "model", "published", "ours", "seeds", "matched", "last ten epochs"]
    return markdown([*header, "best epoch on the test set (not a result)"], rows)


def by_seeds(better, worse):
    """On the mean of the last ten epochs, since a constant rate leaves the last step noisy."""
    results = [result(cell_of(MNIST, row), "long", figure=last_ten) for row in (better, worse)]
    if min(len(each.errors) for each in results) < SEEDS:
        return UNTESTED, f"needs {SEEDS} seeds of each"
    figures = " against ".join(map(str, results))
    return compare(*results), f"{figures}, over the last ten epochs"


def by_pairs(better, worse):
    first, second = (result(cell_of(CIFAR10, row), "long") for row in (better, worse))
    if not (first.errors and second.errors):
        return UNTESTED, "needs a long run of each"
    evidence = f"{first} against {second}, paired p = {p_value(first, second):.2g}"
    return compare(first, second), evidence


def verdicts():
    augmented = "entropy_capsnet, augmented"
    claims = {
        "Augmentation lowers entropy voting's error on MNIST": by_seeds(
            augmented, "entropy_capsnet"
        ),
        "Entropy voting beats a dense head on augmented MNIST (our question)": by_seeds(
            augmented, "cnn, augmented"
        ),
        "CI-squash beats the squash on CIFAR-10": by_pairs("ci_squash", "squash"),
        "The power activation beats the squash on CIFAR-10": by_pairs("power", "squash"),
    }
    rows = [
        [claim, f"**{found.removesuffix(' at this budget')}**", evidence]
        for claim, (found, evidence) in claims.items()
    ]
    return markdown(["claim", "verdict", "evidence"], rows)
