"""Rebuilding a Functional graph from its own layers."""

from collections.abc import Callable
from typing import Any

import keras


def replay(model: keras.Model, call: Callable[..., Any]) -> tuple[Any, Any]:
    """Trace the model anew, with `call(layer, *args, **kwargs)` in place of each layer's call.

    Returns:
        The new symbolic inputs and outputs.
    """
    if isinstance(model, keras.Sequential) and model.built:
        bare = keras.Model(model.inputs[0], model.outputs[0])
    elif isinstance(model, keras.Function):
        bare = keras.Model(model.input, model.output)  # a clone would copy a compiled optimiser
    else:
        raise ValueError(
            "Expected a Functional model, or a Sequential one that starts with `keras.Input`. "
            f"Received: {model!r}"
        )
    clone = keras.models.clone_model(bare, clone_function=lambda layer: layer, call_function=call)
    return clone.input, clone.output
