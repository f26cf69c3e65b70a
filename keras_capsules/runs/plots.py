"""The two plots in every run's folder."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from keras_capsules._figures import class_labels, literal, new_figure
from keras_capsules.tasks import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CLASSES_SHOWN = 25


def plot_curves(history: Sequence[Mapping[str, float]]) -> "Figure":
    """The training loss, and the training and validation errors."""
    figure, (losses, errors) = new_figure(9, 3.5, columns=2)
    epochs = [row["epoch"] for row in history]
    losses.plot(epochs, [row["loss"] for row in history], marker=".")
    losses.set(title="Training loss", xlabel="epoch")
    for key, label in ("train_error", "training batches"), ("validation_error", "validation"):
        if key in history[0]:
            errors.plot(epochs, [100 * row[key] for row in history], marker=".", label=label)
    errors.set_yscale("symlog", linthresh=1)
    errors.set_yticks([0, 0.5, 1, 2, 5, 10, 20, 50, 100])
    errors.yaxis.set_major_formatter("{x:g}%")
    errors.set(title="Error", xlabel="epoch", ylim=(0, 100))
    errors.grid(axis="y", alpha=0.3)
    errors.legend(frameon=False)
    return figure


def plot_confusion(report: Report) -> "Figure":
    """The confusion matrix; of many classes, the part for those with the lowest recall."""
    shown = np.sort(np.argsort(report.recall, kind="stable")[:MAX_CLASSES_SHOWN]).tolist()
    counts = report.confusion(shown)
    shares = counts / np.maximum(report.support[shown], 1)[:, None]
    side = 3.5 + 0.3 * len(shown)
    figure, (axes,) = new_figure(side, side)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", c=colour, size=8)
    labels = class_labels(report.class_names)
    names = [literal(labels[number]) for number in shown]
    axes.set_xticks(range(len(shown)), names, rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set_yticks(range(len(shown)), names)
    title = f"{report.split.capitalize()} error {report.error:.2%} on {report.count:,} images"
    if len(shown) < len(report.class_names):
        title += f":\nthe {len(shown)} classes with the lowest recall"
    axes.set(title=title, xlabel="predicted class", ylabel="true class")
    return figure
