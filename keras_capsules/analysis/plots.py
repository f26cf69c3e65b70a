"""Matplotlib figures of the analysis arrays. None of them runs a model or needs a display."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_capsules._figures import class_labels, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "activation_curves",
    "activation_maps",
    "densities",
    "dimension_sweep",
    "gallery",
    "heat_maps",
    "influence",
    "ordered_activations",
    "ordered_couplings",
    "reconstructions",
    "score_terms",
]

Curves = Mapping[str, np.ndarray]

MAX_CLASSES_SHOWN = 10
MAX_POINTS = 5000


def gallery(images: np.ndarray, captions: Sequence[str], title: str) -> "Figure":
    """Draw images in rows of eight, each with a caption.

    Args:
        images: Pixels from 0 to 255, `(images, height, width, channels)`.
        captions: A text for each image.
        title: The figure's title.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.gallery(np.zeros((2, 8, 8, 1)), ["one", "two"], "Two images")
    <Figure size ... with 2 Axes>
    """
    columns = min(len(images), 8)
    rows = -(-len(images) // columns)
    figure, axes = _image_grid(title, rows, columns, row_height=1.8)
    for each, image, caption in zip(axes, images, captions, strict=False):
        _show(each, image)
        each.set_title(caption, size=9)
    return figure


def activation_maps(images: np.ndarray, maps: np.ndarray) -> "Figure":
    """Draw each image above its children's lengths, whose grid is stretched over the image.

    Args:
        images: Pixels from 0 to 255, `(images, height, width, channels)`.
        maps: What `analysis.activation_maps` gives, `(images, rows, columns)`.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.activation_maps(np.zeros((1, 8, 8, 1)), np.eye(3)[None])
    <Figure size ... with 3 Axes>
    """
    figure, axes = _image_grid("Where the child capsules are long", 2, len(images))
    for top, bottom, image, lengths in zip(*axes.reshape(2, -1), images, maps, strict=True):
        extent = _show(top, image).get_extent()
        _show(bottom, image)
        style = {"cmap": "inferno", "alpha": 0.8, "vmin": maps.min(), "vmax": maps.max()}
        shown = bottom.imshow(lengths, extent=extent, **style)
    figure.colorbar(shown, ax=axes, label="mean length", shrink=0.8, pad=0.01)
    return figure


def heat_maps(
    images: np.ndarray, maps: np.ndarray, answers: Sequence[str], nearest: Any = None
) -> "Figure":
    """Draw a row for each image, with the image, its heat map and any nearest images.

    Args:
        images: Pixels from 0 to 255, `(images, height, width, channels)`.
        maps: What `analysis.heat_maps` gives, `(images, rows, columns)`.
        answers: The name of each image's predicted class.
        nearest: What `analysis.nearest_images` gives.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.heat_maps(np.zeros((1, 8, 8, 1)), np.eye(3)[None], ["cat"])
    <Figure size ... with 2 Axes>
    """
    count = nearest.names.shape[1] if nearest else 0
    title = "What speaks for the answer" + ", and the nearest training images" * bool(count)
    figure, axes = _image_grid(title, len(images), 2 + count, row_height=1.6)
    for row, (left, right, *others) in enumerate(axes.reshape(len(images), -1)):
        extent = _show(left, images[row]).get_extent()
        left.set_title(literal(answers[row], 16), size=9)
        _show(right, images[row])
        style = {"cmap": "inferno", "alpha": 0.65, "interpolation": "bilinear"}
        right.imshow(maps[row], extent=extent, vmin=np.median(maps[row]), **style)
        for number, each in enumerate(others):
            _show(each, nearest.images[row, number])
            name = "/".join(nearest.names[row, number].split("/")[-2:])
            name = name if class_labels([name]) == [name] else ""  # the font may lack its letters
            cosine = nearest.cosines[row, number]
            each.set_title(f"{literal(name, 18)}\ncosine {cosine:.2f}", size=7)
    return figure


def reconstructions(images: np.ndarray, drawn: np.ndarray) -> "Figure":
    """Draw each image above its reconstruction.

    Args:
        images: Pixels from 0 to 255, `(images, height, width, channels)`.
        drawn: What `analysis.reconstructions` gives for them.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.reconstructions(np.zeros((1, 8, 8, 1)), np.zeros((1, 8, 8, 1)))
    <Figure size ... with 2 Axes>
    """
    figure, axes = _image_grid("Images, and below them the decoder's drawings", 2, len(images))
    for each, image in zip(axes, [*images, *drawn], strict=True):
        _show(each, image)
    return figure


def dimension_sweep(drawn: np.ndarray, offsets: np.ndarray) -> "Figure":
    """Draw a column for each of a capsule's first 16 dimensions, and a row for each offset.

    Args:
        drawn: What `analysis.dimension_sweep` gives.
        offsets: The offsets that it was given.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.dimension_sweep(np.zeros((4, 2, 8, 8, 1)), np.array([-0.1, 0.1]))
    <Figure size ... with 1 Axes>
    """
    drawn = drawn[:16]
    dims, steps, height, width, _ = drawn.shape
    figure, (axes,) = new_figure(9, 1 + 8 * steps * height / (dims * width))
    _show(axes, drawn.transpose(1, 2, 0, 3, 4).reshape(steps * height, dims * width, -1))
    axes.set_xticks((np.arange(dims) + 0.5) * width, range(dims))
    axes.set_yticks((np.arange(steps) + 0.5) * height, [f"{each:+.2f}" for each in offsets])
    axes.set(title="What each dimension draws", xlabel="dimension", ylabel="added to it")
    return figure


def score_terms(images: np.ndarray, terms: Curves, class_names: Sequence[str]) -> "Figure":
    """Draw for each image how far each term puts the leading classes from the winner.

    The child entropy is the same for every class, so it moves none of them.

    Args:
        images: Pixels from 0 to 255, `(images, height, width, channels)`.
        terms: What `analysis.score_terms` gives for them.
        class_names: The name of each class number.

    Returns:
        A Matplotlib figure.

    >>> terms = {"divergence": np.array([[-1.0, -4.0]])}
    >>> kc.analysis.plots.score_terms(np.zeros((1, 8, 8, 1)), terms, ["cat", "dog"])
    <Figure size ... with 2 Axes>
    """
    ratios = {"gridspec_kw": {"width_ratios": (1, 4)}}
    figure, axes = new_figure(9, 0.6 + 1.9 * len(images), len(images), 2, **ratios)
    scores = np.sum(list(terms.values()), axis=0)
    class_names = class_labels(class_names)
    moving = [name for name in terms if name != "child_entropy"]
    for row, (left, right) in enumerate(axes.reshape(-1, 2)):
        _show(left, images[row])
        best = np.argsort(-scores[row])[:MAX_CLASSES_SHOWN]
        places = np.arange(len(best))
        for number, name in enumerate(moving):
            gaps = terms[name][row, best] - terms[name][row, best[0]]
            label = {"divergence": "− divergence"}.get(name, name.replace("_", " "))
            right.bar(places + 0.36 * (number - (len(moving) - 1) / 2), gaps, 0.36, label=label)
        right.plot(places, scores[row, best] - scores[row, best[0]], "kD", ms=4, label="score")
        right.axhline(0, color="black", linewidth=0.6)
        right.set_xticks(places, [literal(class_names[each], 10) for each in best])
        right.set_ylabel("nats")
    figure.suptitle("Each class's score and its terms, less the winner's")
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def influence(lengths: np.ndarray, influences: np.ndarray) -> "Figure":
    """Draw influence against length, with the best line through the origin.

    Args:
        lengths: The first array that `analysis.influence` gives.
        influences: The second.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.influence(np.array([[0.1, 0.5]]), np.array([[0.2, 0.9]]))
    <Figure size ... with 1 Axes>
    """
    x, y = lengths.ravel().astype(float), influences.ravel().astype(float)
    figure, (axes,) = new_figure(6, 4)
    shown = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    axes.scatter(x[shown], y[shown], s=6, alpha=0.35, linewidths=0, label="a child capsule")
    slope = x @ y / max(x @ x, 1e-30)
    axes.axline((0, 0), slope=slope, color="C1", label=f"{slope:.2f} × length")
    title = "Influence against length"
    if np.ptp(x) and np.ptp(y):  # constant values have no correlation
        title += f" (correlation {np.corrcoef(x, y)[0, 1]:.2f})"
    axes.set(title=title, xlabel="length", ylabel="summed length of its weighted votes")
    axes.legend(frameon=False)
    return figure


def ordered_couplings(values: np.ndarray, parents: int) -> "Figure":
    """Draw the children's largest couplings, against what an undecided child would have.

    Args:
        values: What `analysis.ordered_couplings` gives.
        parents: How many parents a child can choose from.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.ordered_couplings(np.array([0.9, 0.4, 0.1]), parents=10)
    <Figure size ... with 1 Axes>
    """
    figure, axes = _ranks({"largest coupling": values}, "How decided the children are", "coupling")
    axes.axhline(1 / parents, color="grey", linestyle="--", label="an even split")
    axes.legend(frameon=False)
    return figure


def ordered_activations(by_run: Curves) -> "Figure":
    """Draw the ordered lengths of the child capsules, with one line for each run.

    Args:
        by_run: What `analysis.ordered_activations` gives for each run, by name.

    Returns:
        A Matplotlib figure.

    >>> kc.analysis.plots.ordered_activations({"mine": np.array([0.9, 0.4, 0.1])})
    <Figure size ... with 1 Axes>
    """
    return _ranks(by_run, "Child capsules from longest to shortest", "length")[0]


def activation_curves(lengths: np.ndarray, curves: Curves) -> "Figure":
    """Draw the activations, and beside them the powers that the power activation applies.

    Args:
        lengths: The lengths that go in, `(points,)`.
        curves: What `analysis.activation_curves` gives for them.

    Returns:
        A Matplotlib figure.

    >>> lengths = np.linspace(0, 10)
    >>> kc.analysis.plots.activation_curves(lengths, kc.analysis.activation_curves(lengths))
    <Figure size ... with 2 Axes>
    """
    figure, (left, right) = new_figure(10, 3.8, columns=2)
    _lines(left, lengths, curves, title="Activations", xlabel="length in", ylabel="length out")
    squashed = np.linspace(0, 1, 101)
    powers = {f"n = {n}": squashed**n for n in (1, 3, 6, 9)}
    _lines(right, squashed, powers, title="Powers", xlabel="squashed length", ylabel="length out")
    return figure


def densities(values: np.ndarray, curves: Curves) -> "Figure":
    """Draw what softplus makes of a normal variable, beside the log-normal that voting assumes.

    Args:
        values: Positive values, `(points,)`.
        curves: What `analysis.densities` gives for them.

    Returns:
        A Matplotlib figure.

    >>> values = np.linspace(0.01, 5)
    >>> kc.analysis.plots.densities(values, kc.analysis.densities(values))
    <Figure size ... with 1 Axes>
    """
    figure, (axes,) = new_figure(6, 3.8)
    title = "Softplus and exp of a standard normal"
    _lines(axes, values, curves, title=title, xlabel="value", ylabel="density")
    return figure


def _ranks(curves: Curves, title: str, ylabel: str) -> tuple["Figure", Any]:
    figure, (axes,) = new_figure(6.5, 4)
    _lines(axes, None, curves, title=title, xlabel="rank", ylabel=ylabel, xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    return figure, axes


def _lines(axes: Any, x: np.ndarray | None, curves: Curves, **labels: str) -> None:
    names = [literal(name, 48) for name in curves]
    for name, y in zip(names, curves.values(), strict=True):
        axes.plot(np.arange(len(y)) + 1 if x is None else x, y, label=name)
    axes.set(**labels)
    axes.set_ylim(bottom=0)
    axes.legend(axes.lines, names, frameon=False)


def _image_grid(title: str, rows: int, columns: int, row_height: float = 1.3) -> tuple:
    figure, axes = new_figure(max(1.35 * columns, 5), 0.5 + row_height * rows, rows, columns)
    figure.suptitle(title)
    for each in axes:
        each.set_axis_off()
    return figure, axes


def _show(axes: Any, image: np.ndarray) -> Any:
    """Draw a colour image, or the first channel of any other."""
    image = np.clip(image / 255, 0, 1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    return axes.imshow(image if image.shape[-1] == 3 else image[..., 0], "gray", vmin=0, vmax=1)
