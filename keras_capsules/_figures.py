"""What all plots share. They need no display, and leave Matplotlib's global state alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_capsules._files import atomically, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEGEND = "legend.csv"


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


def class_labels(names: Sequence[str]) -> list[str]:
    """The names, but "#3" for class 3 if Matplotlib's fonts cannot draw its name."""
    from matplotlib import font_manager, rcParams

    families = (font_manager.FontProperties(family=[each]) for each in rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(each)) for each in families]
    return [
        name if all(any(f.get_char_index(ord(c)) for f in fonts) for c in name) else f"#{number}"
        for number, name in enumerate(names)
    ]


def save_legend(names: Sequence[str], folder: Path) -> list[Path]:
    """Write which class each such number stands for, if any is needed. Returns what it wrote."""
    rows = [pair for pair in zip(class_labels(names), names, strict=True) if pair[0] != pair[1]]
    if rows:
        write_table(folder / LEGEND, ("label", "class"), rows)
    return [folder / LEGEND] if rows else []
