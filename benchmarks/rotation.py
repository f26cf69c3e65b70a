"""How the test error grows as the digits are turned, beside that of the `cnn` control."""

import json
from pathlib import Path

import numpy as np

import keras_capsules as kc
from benchmarks.budgets import at_budget
from benchmarks.cells import cells_of
from benchmarks.measure import markdown
from benchmarks.outcomes import stored_runs
from keras_capsules._figures import new_figure, save_figure

ANGLES = (0, 10, 20, 30, 40, 50, 60)
ROWS = ("entropy_capsnet", "entropy_capsnet, augmented", "cnn", "cnn, augmented")
PLOT = Path(__file__).parents[1] / "docs" / "images" / "rotation.png"


def curve_cells():
    return [at_budget(cell, "short") for cell in cells_of("entropy-1-mnist") if cell.row in ROWS]


def is_on_curve(cell, seed):
    """By its arguments, because other tables share these runs."""
    return seed == 0 and any(cell.arguments() == each.arguments() for each in curve_cells())


def turned_errors(run):
    """The test error at each angle, with every other image turned the other way."""
    from keras_capsules.data.transforms import affine

    test = run.held_out()
    images, signs = test.images.astype("float32"), np.resize(np.float32([1, -1]), len(test))
    turned = (np.asarray(affine(images, degrees=angle * signs)) for angle in ANGLES)
    return [run.evaluate(kc.Split(each, test.labels)).error for each in turned]


def curves():
    runs = {cell.row: stored_runs(cell).get(0, {}).get("turned_errors") for cell in curve_cells()}
    return {row: json.loads(errors) for row, errors in runs.items() if errors}


def table():
    rows = [[row, *(f"{error:.2%}" for error in errors)] for row, errors in curves().items()]
    return markdown(["row", *(f"{angle}°" for angle in ANGLES)], rows)


def save_plot():
    figure, (axes,) = new_figure(6.5, 3.8)
    for row, errors in curves().items():
        colour, line = "C1" if "cnn" in row else "C0", "--" if "augmented" in row else "-"
        axes.semilogy(ANGLES, 100 * np.array(errors), line, color=colour, marker=".", label=row)
    axes.set_yticks([0.5, 1, 2, 5, 10, 20, 50])
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.xaxis.set_major_formatter("{x:g}°")
    axes.set(xlabel="angle of the test digits", ylabel="test error")
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)
    save_figure(figure, PLOT)
