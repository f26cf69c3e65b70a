"""Running a model on many images."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_capsules._checks import check_images_fit
from keras_capsules.acceleration import accelerate
from keras_capsules.data import Split
from keras_capsules.data.partition import HeldOut
from keras_capsules.hardware import smallest_batch
from keras_capsules.tasks import Report
from keras_capsules.tasks.scores import PROBABILITIES, Kind

BATCH_SIZE = 128
BATCH_PIXELS = BATCH_SIZE * 96 * 96
"""Larger images go in smaller batches, so that memory stays bounded."""


def in_batches(
    function: Callable, items: Any, read: Callable = np.asarray, most: int = BATCH_SIZE
) -> Any:
    """Apply a function to batches of one size, so that it is traced once, and join its results.

    Args:
        function: From a float32 array to a tensor, or to a structure of tensors.
        items: Rows, in anything that can be sliced.
        read: Turns a slice of `items` into an array.
        most: The largest batch.
    """
    if not len(items):
        raise ValueError("No images were given.")
    pixels = math.prod(read(items[:1]).shape[1:-1])
    size, results = max(min(len(items), most, BATCH_PIXELS // pixels), smallest_batch()), []
    for start in range(0, len(items), size):
        rows = np.asarray(read(items[start : start + size]), "float32")
        filled = np.resize(rows, (size, *rows.shape[1:])) if len(rows) < size else rows
        results.append(keras.tree.map_structure(keras.ops.convert_to_numpy, function(filled)))
    return keras.tree.map_structure(lambda *parts: np.concatenate(parts)[: len(items)], *results)


class Scorer:
    """Runs a model in float32."""

    def __init__(self, model: keras.Model, accelerated: bool = True) -> None:
        self.image_shape = tuple(model.input_shape[1:])
        self.model = accelerate(model, bfloat16=False) if accelerated else model

    def outputs(self, items: Any, read: Callable = np.asarray) -> Any:
        """The model's outputs for what `in_batches` takes. They are all finite."""

        def run(images: np.ndarray) -> Any:
            if images.ndim > 2:  # a head is given features
                check_images_fit(self.image_shape, images.shape[1:])
            return self.model.predict_on_batch(images)

        outputs = in_batches(run, items, read)
        if not all(np.isfinite(each).all() for each in keras.tree.flatten(outputs)):
            raise FloatingPointError("The model's scores are not finite: its training diverged.")
        return outputs

    def on_split(self, split: Split) -> tuple[np.ndarray, Any]:
        """A split's labels, and the model's outputs."""
        rows = np.arange(len(split))
        return split.targets(rows), self.outputs(rows, lambda some: split.batch(some).images)


def report_on(
    held: HeldOut,
    class_names: list[str],
    labels: np.ndarray,
    scores: np.ndarray,
    kind: Kind | None,
    multi_label: bool,
) -> Report:
    """Judge the scores of held-out images."""
    places = held.rows if held.images.paths is None else held.images.paths
    paths, probabilities = np.resize(places, len(labels)), kind in PROBABILITIES
    about = {"split": held.name, "left_out": held.left_out, "notes": held.notes, "paths": paths}
    return Report.of(class_names, labels, scores, probabilities, multi_label, **about)
