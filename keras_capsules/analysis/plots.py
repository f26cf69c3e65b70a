"""Matplotlib figures of the analysis arrays. None of them runs a model or needs a display."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_capsules._figures import class_labels, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curves = Mapping[str, np.ndarray]

MAX_CLASSES_SHOWN = 10
MAX_POINTS = 5000


def gallery(images: np.ndarray, captions: Sequence[str], title: str) -> "Figure":
    """Images in rows of eight, each with a caption."""
    columns = min(len(images), 8)
    rows = -(-len(images) // columns)
    figure, axes = _image_grid(title, rows, columns, row_height=1.8)
    for each, image, caption in zip(axes, images, captions, strict=False):
        _show(each, image)
        each.set_title(caption, size=9)
    return figure


def activation_maps(images: np.ndarray, maps: np.ndarray) -> "Figure":
    """Each image above its children's lengths, whose grid is stretched over the image."""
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
    """A row for each image: itself, its heat map, and its `nearest_images` if they are given."""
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
    """Each image above its reconstruction."""
    figure, axes = _image_grid("Images, and below them the decoder's drawings", 2, len(images))
    for each, image in zip(axes, [*images, *drawn], strict=True):
        _show(each, image)
    return figure


def dimension_sweep(drawn: np.ndarray, offsets: np.ndarray) -> "Figure":
    """One column for each of a capsule's first 16 dimensions, and one row for each offset."""
    drawn = drawn[:16]
    dims, steps, height, width, _ = drawn.shape
    figure, (axes,) = new_figure(9, 1 + 8 * steps * height / (dims * width))
    _show(axes, drawn.transpose(1, 2, 0, 3, 4).reshape(steps * height, dims * width, -1))
    axes.set_xticks((np.arange(dims) + 0.5) * width, range(dims))
    axes.set_yticks((np.arange(steps) + 0.5) * height, [f"{each:+.2f}" for each in offsets])
    axes.set(title="What each dimension draws", xlabel="dimension", ylabel="added to it")
    return figure


def score_terms(images: np.ndarray, terms: Curves, class_names: Sequence[str]) -> "Figure":
    """For each image, how far each term puts the leading classes from the winner.

    The child entropy is the same for every class, so it moves none of them.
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
    """Influence against length, with the best line through the origin."""
    x, y = lengths.ravel().astype(float), influences.ravel().astype(float)
    figure, (axes,) = new_figure(6, 4)
    shown = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    axes.scatter(x[shown], y[shown], s=6, alpha=0.35, linewidths=0, label="a child capsule")
    slope = x @ y / max(x @ x, 1e-30)
    axes.axline((0, 0), slope=slope, color="C1", label=f"{slope:.2f} × length")
    title = f"Influence against length (correlation {np.corrcoef(x, y)[0, 1]:.2f})"
    axes.set(title=title, xlabel="length", ylabel="summed length of its weighted votes")
    axes.legend(frameon=False)
    return figure


def ordered_couplings(values: np.ndarray, parents: int) -> "Figure":
    """The children's largest couplings, against what an undecided child would have."""
    figure, axes = _ranks({"largest coupling": values}, "How decided the children are", "coupling")
    axes.axhline(1 / parents, color="grey", linestyle="--", label="an even split")
    axes.legend(frameon=False)
    return figure


def ordered_activations(by_run: Curves) -> "Figure":
    """The ordered lengths of the child capsules, with one line for each run."""
    return _ranks(by_run, "Child capsules from longest to shortest", "length")[0]


def activation_curves(lengths: np.ndarray, curves: Curves) -> "Figure":
    """The activations, and beside them the powers that the power activation applies."""
    figure, (left, right) = new_figure(10, 3.8, columns=2)
    _lines(left, lengths, curves, title="Activations", xlabel="length in", ylabel="length out")
    squashed = np.linspace(0, 1, 101)
    powers = {f"n = {n}": squashed**n for n in (1, 3, 6, 9)}
    _lines(right, squashed, powers, title="Powers", xlabel="squashed length", ylabel="length out")
    return figure


def densities(values: np.ndarray, curves: Curves) -> "Figure":
    """What softplus makes of a normal variable, beside the log-normal that the voting assumes."""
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
