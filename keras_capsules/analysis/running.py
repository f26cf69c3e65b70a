"""How the analysis functions are given their model, and run it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras

from keras_capsules.runs import Run, inference

BATCH_SIZE = 32
"""Small, because these functions form a routing layer's votes."""


def takes_a_run[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Let a function of a model and raw pixels also take a `Run`, and what its `predict` takes."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Result:
        bound = signature.bind(*args, **kwargs)
        if isinstance(run := (given := bound.arguments)["model"], Run):
            given["model"] = run.model
            if "image" in given:
                given["image"] = run.pixels(given["image"])[0]
            else:
                given["images"] = run.pixels(given["images"])
        return function(*bound.args, **bound.kwargs)

    return wrapped


def in_batches(function: Callable, values: Any) -> Any:
    """Apply a function of tensors a few rows at a time, and join its results as arrays."""
    convert = keras.ops.convert_to_tensor
    return inference.in_batches(lambda rows: function(convert(rows)), values, most=BATCH_SIZE)


def outputs_of(model: keras.Model, count: int) -> Callable:
    """The model as a function of tensors. Tracing it pays only for more than one batch."""
    if count <= BATCH_SIZE:
        return functools.partial(model, training=False)
    convert = keras.ops.convert_to_tensor
    return lambda batch: keras.tree.map_structure(convert, model.predict_on_batch(batch))
