"""How the test error grows as the digits are turned, beside that of the `cnn` control."""

import json
from pathlib import Path

import numpy as np

from benchmarks.papers.outcomes import REPRODUCTION
from keras_capsules._figures import new_figure, save_figure
from keras_capsules.studies.papers.reproduction import stored_runs
from keras_capsules.studies.papers.rotation import ANGLES, curve_cells

PLOT = Path(__file__).parents[2] / "docs" / "images" / "rotation.png"


def curves():
    runs = {cell.row: stored_runs(cell, REPRODUCTION).get(0, {}) for cell in curve_cells()}
    return {
        row: json.loads(run["turned_errors"])
        for row, run in runs.items()
        if run.get("turned_errors")
    }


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
