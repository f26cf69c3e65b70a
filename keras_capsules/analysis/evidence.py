"""Why a model gave an answer: where in the image, and beside which training images."""

import math
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from keras_capsules.analysis.capsules import layer_outputs
from keras_capsules.analysis.running import in_batches, takes_a_run
from keras_capsules.data.sources.choice import Source
from keras_capsules.data.sources.files import root_of
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.features import FEATURES, has_features, head_of
from keras_capsules.models.views import OUTPUT, find_layer, view
from keras_capsules.runs import Run
from keras_capsules.runs.folder import RunFolder
from keras_capsules.runs.inference import Scorer
from keras_capsules.tasks.scores import SCORES

GRID = 14
"""Without a backbone's own grid, a patch is hidden at this many places along each side."""


class Neighbours(NamedTuple):
    """Each field is `(images, count, ...)`, with the nearest training image first."""

    names: np.ndarray
    """Paths in the run's data, or rows of its array."""
    cosines: np.ndarray
    images: np.ndarray
    """White where the training image is no longer at hand."""


@takes_a_run
def heat_maps(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """Measure how much each place in an image speaks for the model's answer.

    On a backbone with a grid, the head is shown one place at a time, and DINOv2's places are
    weighted by its attention. Otherwise it is how far the answer's lead falls when a patch
    around that place is hidden.

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        The maps, `(images, rows, columns)`, on a grid that is coarser than the image.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> kc.analysis.heat_maps(model, images[:1]).shape
    (1, 14, 14)
    """
    grid = _backbone_grid(model, images.shape[1:3]) if has_features(model) else None
    if grid is None:
        scorer = Scorer(view(model, [_scores(model)]))
        return np.stack([_by_hiding(scorer, _scores(model), image) for image in images])
    pooling = model.get_layer(FEATURES)
    found = in_batches(keras.Model(model.input, pooling.input), images)
    head = view(head_of(model), [SCORES])
    maps = []
    for each in found:
        if each.ndim == 3:
            places = each.reshape(-1, 1, 1, each.shape[-1])
        else:  # the class token is replaced too, or it would answer for every place
            places = np.stack([each[-math.prod(grid) :]] * 2, axis=1)
        whole, parts = (
            in_batches(lambda x: head(pooling(x))[SCORES], x) for x in (each[None], places)
        )
        maps.append(_lead(parts, whole.argmax()).reshape(grid))
    backbone, node, _ = pooling.input._keras_history
    if backbone.name != dinov2.MODEL_NAME:
        return np.stack(maps)
    # Its tokens for empty background hold the gist of the image, and would light up too.
    (pixels,) = backbone._inbound_nodes[node].input_tensors
    attended = in_batches(keras.Model(model.input, dinov2.attention(backbone)(pixels)), images)
    return np.maximum(maps, 0) * attended.reshape(-1, *grid)


def nearest_images(run: Run, images: np.ndarray, count: int = 3) -> Neighbours:
    """Find the training images whose features are nearest to those of each image.

    Args:
        run: A run that has a `gallery`, as those of `entropy_photo` do.
        images: Pixels, as `run.pixels` gives them.
        count: How many to find for each image.

    Returns:
        A named tuple of the training images' `names`, the `cosines` between the features, and the
        `images`. Each is `(images, count, ...)`, with the nearest first.

    >>> digits = kc.load_data().train.subset(slice(100))
    >>> layers = [keras.layers.AveragePooling2D(7), keras.layers.Flatten()]
    >>> backbone = keras.Sequential([keras.Input((28, 28, 1)), *layers])  # a small stand-in
    >>> model = kc.create_model("entropy_photo", (28, 28, 1), 10, backbone=backbone)
    >>> data = kc.from_arrays(digits.images, digits.labels)
    >>> run = kc.train(data, model, "photo", settings={"steps": 1}, verbose=False)
    >>> nearest = kc.analysis.nearest_images(run, run.pixels(digits.images[:1]), count=1)
    >>> nearest.names.tolist(), round(float(nearest.cosines[0, 0]), 2)
    ([['row 0']], 1.0)
    """
    if run.gallery is None:
        raise ValueError("This run has no gallery of its training images' features.")
    rows, cosines = run.gallery.nearest(layer_outputs(run.model, images, FEATURES)[0], count)
    paths = RunFolder(run.path).read_manifest().paths[rows]
    pixels = np.full((*rows.shape, *run.image_shape), 255, "float32")
    source = Path(run.config.data or "")
    if paths.all():
        for place in np.ndindex(rows.shape):
            if run.config.data and (file := root_of(source) / paths[place]).is_file():
                pixels[place] = run.pixels(file)[0]
        return Neighbours(paths, cosines, pixels)
    if source.is_file():
        train = Source.find(source).load(run.config.data_options).train
        pixels = np.asarray(train.images[rows]) if rows.max() < len(train.labels) else pixels
    return Neighbours(np.char.add("row ", rows.astype(str)), cosines, pixels)


def _scores(model: keras.Model) -> str:
    return SCORES if find_layer(model, SCORES) else OUTPUT


def _lead(scores: np.ndarray, answer: int) -> np.ndarray:
    return scores[:, answer] - np.delete(scores, answer, axis=1).mean(axis=1)


def _backbone_grid(model: keras.Model, size: tuple[int, ...]) -> tuple[int, int] | None:
    """The rows and columns of maps, or of the tokens after the first, if they fit the image."""
    shape = model.get_layer(FEATURES).input.shape
    if len(shape) != 3:
        return shape[1:3] if len(shape) == 4 and min(shape[1:3]) > 2 else None
    for count in shape[1] - 1, shape[1]:
        rows = max(round(math.sqrt(count * size[0] / size[1])), 1)
        if rows > 2 and count % rows == 0:
            return rows, count // rows
    return None


def _by_hiding(scorer: Scorer, name: str, image: np.ndarray) -> np.ndarray:
    def covered(side: int) -> np.ndarray:
        centres = (np.arange(min(GRID, side)) + 0.5) * side / min(GRID, side)
        return np.abs(np.arange(side) + 0.5 - centres[:, None]) <= max(side / 10, 0.5)

    rows, columns = map(covered, image.shape[:2])
    patches = (rows[:, None, :, None] & columns[None, :, None, :]).reshape(-1, *image.shape[:2], 1)
    patches, fill = np.concatenate([0 * patches[:1], patches]), np.median(image, axis=(0, 1))
    scores = scorer.outputs(patches, lambda some: np.where(some, fill, image))[name]
    leads = _lead(scores, scores[0].argmax())
    return (leads[0] - leads[1:]).reshape(len(rows), len(columns))
