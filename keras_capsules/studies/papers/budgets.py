"""How long each table's cells are trained, and from which seeds. Fixed before any was run."""

from typing import NamedTuple

from keras_capsules.studies.papers.cells import Cell

BUDGETS = ("short", "long", "paper")
LONG_STEPS = 15_000
"""Of a CapsNet run. The entropy paper's long runs are those of its own recipe."""


class Short(NamedTuple):
    steps: int
    seeds: int


SHORT = {
    "entropy-1-mnist": Short(7_500, 1),
    "dilution-2-cifar10_8": Short(1_500, 3),
    "entropy-3-mnist": Short(7_500, 3),
    "entropy-readings-mnist": Short(7_500, 3),
    "dilution-1-mnist": Short(4_000, 3),
    "entropy-1-smallnorb": Short(6_000, 1),
    "entropy-3-smallnorb": Short(6_000, 1),
    "dilution-3-cifar10_8": Short(1_500, 3),
    "dilution-4-cifar10_8": Short(1_500, 3),
    "dilution-2-cifar10": Short(4_000, 1),
    "dilution-1-multimnist": Short(4_000, 1),
}


def at_budget(cell: Cell, budget: str, half: bool = False) -> Cell:
    """A shortened run keeps the paper's batch and peak rate, and anneals within its own length."""
    if budget != "short" and cell.table.startswith("entropy"):
        return cell.changed({"average_last": 50})  # records every epoch, and changes no weight
    if budget == "paper":
        return cell
    steps = LONG_STEPS if budget == "long" else SHORT[cell.table].steps // (1 + half)
    schedule = {"schedule": "cosine", "warmup": 0.02, "min_learning_rate": 0}
    return cell.changed({"steps": steps, **schedule, "evaluate_every": 1000, "average_last": 0})


def planned_runs(cell: Cell, budget: str) -> list[tuple[Cell, int]]:
    """`(cell, seed)` pairs. A short cell has one more of half the length, to show its plateau."""
    if budget != "short":  # one paper has five trials, and the other the mean of one run's end
        seeds = (5 if budget == "paper" else 3) if cell.table.startswith("entropy") else 1
        return [(at_budget(cell, budget), seed) for seed in range(seeds)]
    full = [(at_budget(cell, budget), seed) for seed in range(SHORT[cell.table].seeds)]
    return [*full, (at_budget(cell, budget, half=True), 0)]
