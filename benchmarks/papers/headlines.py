"""The papers' headline figures beside our runs, and the verdicts that those allow."""

import json
import math
import statistics

from benchmarks.papers.claims import UNTESTED, claims_of, compare, overall, verdict
from benchmarks.papers.outcomes import converged, finished_runs, result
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
MNIST, SMALLNORB, CIFAR10 = "entropy-1-mnist", "entropy-1-smallnorb", "dilution-2-cifar10_8"
SEEDS = 3
SHORT_ROWS = {
    "entropy voting": (MNIST, "entropy_capsnet"),
    "a dense head on the same convolutions": (MNIST, "cnn"),
    "entropy voting with a decoder": (MNIST, "entropy_capsnet with decoder"),
    "entropy voting by the parent entropy alone": ("entropy-3-mnist", "parent entropy"),
    "entropy voting by the divergence alone": ("entropy-3-mnist", "divergence"),
    "entropy voting with Eq. 10 as printed": ("entropy-readings-mnist", "printed Eq. 10"),
    "entropy voting with centred children": ("entropy-readings-mnist", "centred parents"),
    "CapsNet": (MNIST, "capsnet with decoder"),
    "Efficient-CapsNet": (MNIST, "efficient_capsnet with decoder"),
    "homogeneous vector capsules": (MNIST, "hvc_capsnet"),
}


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


def by_seeds(table, *rows):
    """On the mean of the last ten epochs, since a constant rate leaves the last step noisy."""
    better, *worse = (result(cell_of(table, row), "long", figure=last_ten) for row in rows)
    if min(len(each.errors) for each in (better, *worse)) < SEEDS:
        return UNTESTED, f"needs {SEEDS} long runs of each"
    figures = f"{better} against {' and '.join(map(str, worse))}"
    found = overall(compare(better, each) for each in worse)
    return found, f"{figures}, over the last ten epochs"


def by_pairs(better, worse):
    first, second = (result(cell_of(CIFAR10, row), "long") for row in (better, worse))
    if not (first.errors and second.errors):
        return UNTESTED, "needs a long run of each"
    evidence = f"{first} against {second}, paired p = {p_value(first, second):.2g}"
    return compare(first, second), evidence


def by_short_runs(table, claim):
    if (found := verdict(table, claim, "short")) != UNTESTED:
        return found, "short runs that have levelled off"
    if all(finished_runs(cell_of(table, row), "short") for row in claim.better + claim.worse):
        return found, "some of the short runs are still improving"
    return found, "some of the models have not been run"


def short_claims(*tables):
    """Those without augmentation, since no short run levels off under it."""
    for table in tables:
        for claim in claims_of(table):
            if not claim.better[0].endswith("augmented"):
                yield claim.sentence, by_short_runs(table, claim)


def verdicts():
    augmented = "entropy_capsnet, augmented"
    claims = {
        "MNIST": [
            *short_claims(MNIST, "entropy-3-mnist"),
            (
                "With augmentation, entropy voting beats a dense head (our question)",
                by_seeds(MNIST, augmented, "cnn, augmented"),
            ),
            (
                "Augmentation lowers entropy voting's error",
                by_seeds(MNIST, augmented, "entropy_capsnet"),
            ),
        ],
        "smallNORB": [
            (claim.sentence, by_seeds(SMALLNORB, *claim.better, *claim.worse))
            for claim in claims_of(SMALLNORB)
            if claim.sentence.startswith("Without")
        ],
        "CIFAR-10": [
            ("CI-squash beats the squash", by_pairs("ci_squash", "squash")),
            ("The power activation beats the squash", by_pairs("power", "squash")),
            ("The power activation beats a plain CNN (our question)", by_pairs("power", "cnn")),
            *short_claims("dilution-3-cifar10_8", "dilution-4-cifar10_8"),
        ],
    }
    rows = [
        [data, claim, f"**{found}**", evidence]
        for data, each in claims.items()
        for claim, (found, evidence) in each
    ]
    return markdown(["data", "claim", "verdict", "evidence"], rows)


def short_row(cell):
    ours = result(cell, "short")
    return [str(ours), ours.runs, "yes" if converged(cell, "short") else "no"]


def short_runs():
    rows = ([label, *short_row(cell_of(*cell))] for label, cell in SHORT_ROWS.items())
    return markdown(["model", "test error", "seeds", "levelled off"], rows)
