"""A comparison's rows as a plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from keras_capsules._figures import literal, new_figure
from keras_capsules.studies.results import Result
from keras_capsules.studies.rows import Row
from keras_capsules.studies.verdicts import by_model, split_titles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(rows: Sequence[Row]) -> "Figure":
    """A panel for each test set, with a dot for each run and a bar at each model's mean."""
    models, titles = by_model(rows), split_titles(rows)
    size = 3 + 3.2 * len(titles), 1.5 + 0.38 * len(models)
    figure, panels = new_figure(*size, columns=len(titles), sharey=True)
    for axes, (split, title) in zip(panels, titles.items(), strict=True):
        for place, runs in enumerate(models.values()):
            if (result := Result.of(runs, split)).errors:
                percents = [100 * error for error in result.errors]
                axes.plot(percents, [place] * len(percents), "o", color="C0", alpha=0.6)
                axes.plot(100 * result.mean, place, "|", color="black", markersize=16)
        axes.set(xlabel=title, ylim=(len(models) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:g}%")
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x", alpha=0.3)
    diverged = {label: Result.of(runs).diverged for label, runs in models.items()}
    labels = [literal(label, 48) + f" ({n} diverged)" * bool(n) for label, n in diverged.items()]
    panels[0].set_yticks(range(len(models)), labels)
    caveats = dict.fromkeys(row["caveat"] for row in rows)
    caption = " ".join(["Dots are seeds, and bars their means.", *caveats])
    figure.supxlabel(literal(caption, 400), fontsize="small", wrap=True)
    return figure
