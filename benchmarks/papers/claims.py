"""The papers' claims, and what the stored runs say about each."""

import itertools
from typing import NamedTuple

from benchmarks.papers.outcomes import converged, finished_runs, result
from keras_capsules.studies.papers.budgets import BUDGETS, SHORT
from keras_capsules.studies.papers.cells import cells_of
from keras_capsules.studies.results import p_value
from keras_capsules.studies.verdicts import CLOSE, LEVEL

HELD, FAILED, UNTESTED = "held", "did not hold", "not tested"


class Claim(NamedTuple):
    sentence: str
    better: list[str]
    """Each of these rows has a lower error than each of the others."""
    worse: list[str]


def claims_of(table):
    rows = [cell.row for cell in cells_of(table)]
    if table.startswith("entropy-readings"):
        yield Claim("The corrected Eq. 10 beats the printed one", rows[:1], rows[1:2])
        yield Claim("Centred parents beat literal ones", rows[2:], rows[:1])
    elif table.startswith("entropy"):
        for when, suffix in ("Without", ""), ("With", ", augmented"):
            for sentence, *sides in entropy_claims(table, [r for r in rows if "," not in r]):
                better, worse = ([row + suffix for row in side] for side in sides)
                yield Claim(f"{when} augmentation, {sentence}", better, worse)
    elif table.startswith("dilution-3"):
        yield Claim("Both new activations beat weight decay and dropout", rows[1:3], rows[3:])
        yield Claim("Weight decay and dropout only do harm", rows[:1], rows[3:])
    elif table.startswith("dilution-4"):
        yield Claim("A power of 6 beats 3 and 9", ["power 6"], ["power 3", "power 9"])
    else:
        yield Claim("CI-squash beats the squash", ["ci_squash"], ["squash"])
        yield Claim("The power activation beats the squash", ["power"], ["squash"])


def entropy_claims(table, rows):
    if table.startswith("entropy-1"):
        yield "entropy voting beats every capsule baseline", rows[:1], rows[3:]
        yield "entropy voting is better off without a decoder", rows[:1], rows[2:3]
        yield "entropy voting beats a dense head (our question)", rows[:1], ["cnn"]
    else:
        yield "the whole score beats its entropies alone", rows[:1], ["parent entropy"]
        yield "the whole score beats its divergence alone", rows[:1], ["divergence"]


def compare(better, worse):
    if not all(each.errors for each in (better, worse)):
        return UNTESTED
    if p_value(better, worse) >= LEVEL:
        return CLOSE
    return HELD if better.mean < worse.mean else FAILED


def overall(verdicts):
    """A claim about several pairs fails with any one, and holds only with all."""
    return min(verdicts, key=(FAILED, UNTESTED, CLOSE, HELD).index)


def verdict(table, claim, budget):
    cells = {cell.row: cell for cell in cells_of(table)}
    return overall(
        compare(*(result(cells[row], budget) for row in pair))
        if all(converged(cells[row], budget) for row in pair)
        else UNTESTED
        for pair in itertools.product(claim.better, claim.worse)
    )


def not_run():
    """One line for each table with rows that have no run at any budget."""
    lines = []
    for table in SHORT:
        cells = cells_of(table)
        left = [c for c in cells if not any(finished_runs(c, budget) for budget in BUDGETS)]
        if left:
            count = f"{len(left)} of {len(cells)} rows"
            lines.append(f"- {count}: `keras-capsules reproduce {table}`\n")
    return "".join(lines)
