"""How the test error grows as the digits are turned, for entropy voting and its control."""

import numpy as np

from keras_capsules.data import Split
from keras_capsules.data.transforms import affine
from keras_capsules.runs import Run
from keras_capsules.studies.papers.budgets import at_budget
from keras_capsules.studies.papers.cells import Cell, cells_of

ANGLES = (0, 10, 20, 30, 40, 50, 60)
ROWS = ("entropy_capsnet", "entropy_capsnet, augmented", "cnn", "cnn, augmented")


def curve_cells() -> list[Cell]:
    return [at_budget(cell, "short") for cell in cells_of("entropy-1-mnist") if cell.row in ROWS]


def is_on_curve(cell: Cell, seed: int) -> bool:
    """By its arguments, because other tables share these runs."""
    return seed == 0 and any(cell.arguments() == each.arguments() for each in curve_cells())


def turned_errors(run: Run) -> list[float]:
    """The test error at each angle, with every other image turned the other way."""
    test = run.held_out()
    images = np.asarray(test.images, "float32")
    signs = np.resize(np.array([1, -1], "float32"), len(test))
    turned = (np.asarray(affine(images, degrees=angle * signs)) for angle in ANGLES)
    return [run.evaluate(Split(each, test.labels)).error for each in turned]
