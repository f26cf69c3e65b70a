"""What all plots share. They need no display, and leave Matplotlib's global state alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_capsules._files import atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple["Figure", Any]:
    """A figure of that many inches, and its axes as a flat array."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(text: str, limit: int = 24) -> str:
    """A user's text for a label: shortened, and never read as a formula."""
    text = text.encode("utf-8", "replace").decode()
    return (text if len(text) <= limit else f"{text[: limit - 1]}…").replace("$", r"\$")


def save_figure(figure: "Figure", path: Path) -> None:
    with atomically(path) as partial:
        figure.savefig(partial)
