"""Other ways into and out of a model, on the same layers."""

from collections.abc import Collection
from typing import Any

import keras

from keras_capsules._graphs import replay
from keras_capsules._types import Tensor

OUTPUT = "output"


def find_layer(model: keras.Model, name: str) -> keras.Layer | None:
    """The layer of that name, if the model has one."""
    return next((layer for layer in model.layers if layer.name == name), None)


def view(model: keras.Model, names: Collection[str], start: str | None = None) -> keras.Model:
    """A model that returns the outputs of named layers as a dictionary.

    Args:
        model: A Functional or Sequential model.
        names: The layers to tap. `"output"` stands for the model's own output. Of
            `[poses, activations]`, the view returns the poses.
        start: The view takes this layer's output as its input.
    """
    seen: dict[str, Tensor] = {}

    def record(layer: keras.Layer, *args: Any, **kwargs: Any) -> Tensor:
        seen[layer.name] = layer(*args, **kwargs)
        return seen[layer.name]

    inputs, seen[OUTPUT] = replay(model, record)
    if missing := sorted(set(names) - set(seen)):
        raise ValueError(f"The model needs a layer named {missing[0]!r}, and has none.")
    outputs = {name: keras.tree.flatten(seen[name])[0] for name in names}
    return keras.Model(seen[start] if start else inputs, outputs, name=model.name)
