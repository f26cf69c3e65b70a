"""Every view that applies to a model, as files."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_capsules._figures import LEGEND, class_labels, literal, save_figure, save_legend
from keras_capsules._files import atomically
from keras_capsules._types import StrPath
from keras_capsules.analysis import capsules, decoding, evidence, plots, scores
from keras_capsules.data.splits import evenly_spread
from keras_capsules.models.views import OUTPUT, find_layer
from keras_capsules.runs import Run
from keras_capsules.runs.inputs import Images
from keras_capsules.tasks.targets import listed_classes, named_classes

MAX_IMAGES = 256
"""The curves average over this many images at most."""

SHOWN = 8
"""The pictures show this many."""

ARRAYS = "arrays.npz"
VIEWS = {
    "predictions": "scores",
    "activation_maps": "maps",
    "dimension_sweep": "sweep",
    **dict.fromkeys(("score_terms", "densities"), "child_entropy|parent_entropy|divergence"),
    **dict.fromkeys(("ordered_couplings", "influence", "activation_curves"), "influence"),
    **{name: name for name in ("mistakes", "heat_maps", "ordered_activations", "reconstructions")},
}
"""For each view, a pattern for the array that shows that `explain` has written it."""

View = tuple[str, Any, dict[str, np.ndarray]]


def explain(
    model: keras.Model | Run,
    images: Images,
    out: StrPath,
    class_names: Sequence[str] | None = None,
    labels: np.ndarray | None = None,
    decoder: keras.Model | None = None,
    others: Mapping[str, keras.Model] | None = None,
    overwrite: bool = False,
    run: Run | None = None,
) -> list[Path]:
    """Write a PNG for each view that applies to the model, and their numbers as `arrays.npz`.

    Args:
        model: A catalogue model, or one whose layers are named like theirs; or a run.
        images: Raw pixels, `(images, height, width, channels)`; or what a run's `predict` takes.
        out: A new or empty folder.
        class_names: The names to show. By default they are the run's, or else the class numbers.
        labels: The true classes, which add a picture of the most confident mistakes.
        decoder: Adds reconstructions and the sweep of each capsule dimension.
        others: Models by name, whose ordered activations are drawn beside this one's.
        overwrite: Replaces the views in a folder that has some.
        run: The model's run, which adds the nearest training images if it has a gallery.

    Returns:
        The paths of the files.

    >>> layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    >>> model = keras.Sequential([keras.Input((28, 28, 1)), *layers, keras.layers.Dense(10)])
    >>> [path.name for path in kc.analysis.explain(model, kc.load_data().test.images[:2], "plots")]
    ['predictions.png', 'heat_maps.png', 'arrays.npz']
    """
    out = Path(out)
    if out.exists() and any(out.iterdir()) and not overwrite:
        raise FileExistsError(f"{out} is not empty. Give another `out`, or `overwrite=True`.")
    if isinstance(model, Run):
        run, images = model, model.pixels(images)
        model, class_names = run.model, class_names or run.class_names
    class_names = class_names or [str(number) for number in range(model.output_shape[-1])]
    names = class_labels(class_names)
    images = np.asarray(images)
    sample = images[evenly_spread(len(images), MAX_IMAGES)]
    shown = sample[evenly_spread(len(sample), SHOWN)]
    views = [
        *_answers(model, images, shown, names, labels),
        _evidence(model, run, shown, names),
        *_voting(model, shown, names),
        *_children(model, sample, shown, others or {}),
        *_routing(model, sample),
        *_drawings(model, shown, decoder),
    ]
    arrays: dict[str, Any] = {key: each[key] for *_, each in views for key in each}
    files = [f"{name}.png" for name, *_ in views]
    if names != list(class_names):
        arrays["legend"] = np.array([names, class_names]).T
        files.append(LEGEND)
    _make_room(out, [*files, ARRAYS])
    with atomically(out / ARRAYS) as partial:
        np.savez(partial, **arrays)
    for name, figure, _ in views:
        save_figure(figure, out / f"{name}.png")
    legend = save_legend(class_names, out)
    return [*(out / f"{name}.png" for name, *_ in views), *legend, out / ARRAYS]


def _make_room(out: Path, names: Sequence[str]) -> None:
    """Remove what an earlier `explain` wrote, unless one of the user's files is in the way."""
    keys, ours = [], []
    if zipfile.is_zipfile(out / ARRAYS):
        with zipfile.ZipFile(out / ARRAYS) as archive:
            keys = archive.namelist()
    if keys[:2] == ["images.npy", "scores.npy"]:
        signs = {f"{name}.png": sign for name, sign in VIEWS.items()} | {LEGEND: "legend"}
        ours = [name for name in signs if any(re.match(signs[name], key) for key in keys)]
        ours.append(ARRAYS)
    if others := [out / name for name in names if name not in ours and (out / name).exists()]:
        raise FileExistsError(f"{others[0]} is not from an earlier explain. Give another `out`.")
    out.mkdir(parents=True, exist_ok=True)
    for name in ours:
        (out / name).unlink(missing_ok=True)


def _answers(
    model: keras.Model,
    images: np.ndarray,
    shown: np.ndarray,
    names: Sequence[str],
    labels: np.ndarray | None,
) -> Iterator[View]:
    def answer(row: np.ndarray) -> str:
        return f"{literal(names[int(row.argmax())], 12)} ({row.max():.2f})"

    (found,) = capsules.layer_outputs(model, shown, OUTPUT)
    figure = plots.gallery(shown, [answer(row) for row in found], "Predicted class (score)")
    yield "predictions", figure, {"images": shown, "scores": found}
    if labels is None:
        return
    (found,) = capsules.layer_outputs(model, images, OUTPUT)
    if len(wrong := scores.confident_mistakes(found, labels)):
        truths = [
            literal(named_classes(row, names, ", "), 12) for row in listed_classes(labels[wrong])
        ]
        captions = [f"{answer(found[i])}\ntruly {t}" for i, t in zip(wrong, truths, strict=True)]
        figure = plots.gallery(images[wrong], captions, "The most confident mistakes")
        yield "mistakes", figure, {"mistakes": wrong}


def _evidence(model: keras.Model, run: Run | None, shown: np.ndarray, names: Sequence[str]) -> View:
    arrays = {"heat_maps": evidence.heat_maps(model, shown)}
    nearest = evidence.nearest_images(run, shown) if run and run.gallery else None
    if nearest:
        arrays |= {"nearest": nearest.names, "nearest_cosines": nearest.cosines}
    answers = [names[n] for n in capsules.layer_outputs(model, shown, OUTPUT)[0].argmax(axis=1)]
    return "heat_maps", plots.heat_maps(shown, arrays["heat_maps"], answers, nearest), arrays


def _voting(model: keras.Model, shown: np.ndarray, names: Sequence[str]) -> Iterator[View]:
    if scores.voting_layer(model):
        terms = scores.score_terms(model, shown)
        yield "score_terms", plots.score_terms(shown[:3], terms, names), terms
        values = np.linspace(0.01, 5, 500)
        yield "densities", plots.densities(values, scores.densities(values)), {}


def _children(
    model: keras.Model, sample: np.ndarray, shown: np.ndarray, others: Mapping[str, keras.Model]
) -> Iterator[View]:
    if capsules.child_grid(model):
        maps = capsules.activation_maps(model, shown)
        yield "activation_maps", plots.activation_maps(_seen(model, shown), maps), {"maps": maps}
    compared = {"this model": model} if find_layer(model, capsules.CHILDREN) else {}
    for name, other in others.items():
        if not find_layer(other, capsules.CHILDREN) or other.input_shape != model.input_shape:
            raise ValueError(
                f"To be compared, {name} needs child capsules and the same image size."
            )
    ordered = {
        name: capsules.ordered_activations(each, sample)
        for name, each in (compared | dict(others)).items()
    }
    if ordered:
        arrays = {f"ordered_activations of {name}": each for name, each in ordered.items()}
        yield "ordered_activations", plots.ordered_activations(ordered), arrays


def _routing(model: keras.Model, sample: np.ndarray) -> Iterator[View]:
    if routing := capsules.routing_layer(model):
        ordered = capsules.ordered_couplings(model, sample)
        figure = plots.ordered_couplings(ordered, keras.tree.flatten(routing.output)[0].shape[1])
        yield "ordered_couplings", figure, {"ordered_couplings": ordered}
        found = capsules.influence(model, sample)
        yield "influence", plots.influence(*found), found._asdict()
        lengths = np.linspace(0, 10, 201)
        curves = capsules.activation_curves(lengths)
        yield "activation_curves", plots.activation_curves(lengths, curves), {}


def _drawings(model: keras.Model, shown: np.ndarray, decoder: keras.Model | None) -> Iterator[View]:
    if decoder:
        drawn = decoding.reconstructions(model, decoder, shown)
        figure = plots.reconstructions(_seen(model, shown), drawn)
        yield "reconstructions", figure, {"reconstructions": drawn}
        swept = decoding.dimension_sweep(model, decoder, shown[0])
        yield "dimension_sweep", plots.dimension_sweep(swept, decoding.SWEEP), {"sweep": swept}


def _seen(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """The part of each image that the model looks at."""
    cropped = find_layer(model, "crop")
    return capsules.layer_outputs(model, images, "crop")[0] if cropped else images
