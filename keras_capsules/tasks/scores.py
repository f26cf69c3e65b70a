"""What a model's scores are, as its graph declares. The model is never run to find out."""

from typing import Any, Literal, NamedTuple

import keras
from keras import activations, layers

from keras_capsules._types import Tensor
from keras_capsules.layers import BranchMerge, CapsuleLength, ClassCapsule, SpreadSchedule

Kind = Literal["raw", "softmax", "sigmoid", "lengths"]

SCORES = "scores"
SCALED = "scaled_scores"
"""Follows `scores` where votes go into a sigmoid, and takes its place in the loss."""

_OPERATIONS: dict[str, Kind] = {"Softmax": "softmax", "Sigmoid": "sigmoid", "LogSoftmax": "raw"}
_KEEP_THE_KIND = (
    *(layers.Activation, layers.Identity, layers.Dropout, layers.Flatten, layers.Reshape),
    *(layers.GlobalAveragePooling1D, layers.GlobalAveragePooling2D, layers.Average),
    SpreadSchedule,
)
_RAW = (layers.BatchNormalization, layers.LayerNormalization, layers.ReLU, BranchMerge)


class Scores(NamedTuple):
    """Where a model's loss is taken."""

    layer: str | None
    """The layer's name, or `None` for the model's output."""
    kind: Kind | None
    """`None` where the model does not say."""
    independent: bool = False
    """Whether each class is judged alone, by a sigmoid."""


PROBABILITIES = ("softmax", "sigmoid")


def output_kind(model: keras.Model) -> Kind | None:
    """What the model's own output is."""
    return _kind_of(model.outputs[0])


def declared_scores(model: keras.Model) -> Scores:
    """The layer named `scores` if there is one and nothing learns after it, or else the output."""
    output = output_kind(model)
    named = next((each for each in model.layers[::-1] if each.name in (SCORES, SCALED)), None)
    if named is None or _learns_after(model, named):
        return Scores(None, output, output == "sigmoid")
    before_activation: Kind | None = "raw" if output in PROBABILITIES else None
    return Scores(named.name, _kind_of(named.output) or before_activation, output == "sigmoid")


def _learns_after(model: keras.Model, layer: keras.Layer) -> bool:
    inside = keras.Model(model.inputs, layer.output).trainable_weights
    return len(inside) < len(model.trainable_weights)


def _kind_of(tensor: Tensor) -> Kind | None:
    """Follow a symbolic tensor back to the step that decides what it holds."""
    step: Any
    step, node, index = tensor._keras_history
    if isinstance(step, keras.Model):
        graph = isinstance(step, keras.Function | keras.Sequential)
        return _kind_of(step.outputs[index]) if graph else None
    if isinstance(step, CapsuleLength):
        return "lengths"
    if isinstance(step, ClassCapsule):
        return "softmax" if step.router.gives_probabilities else "lengths"
    if not type(step).__module__.startswith(("keras.", "keras_capsules.")):
        return None
    activation = getattr(step, "activation", activations.linear)
    if activation in (activations.softmax, activations.sigmoid):
        return "softmax" if activation is activations.softmax else "sigmoid"
    if activation is not activations.linear:
        return "raw" if getattr(activation, "__module__", "").startswith("keras.") else None
    if isinstance(step, _KEEP_THE_KIND):
        kinds = set(map(_kind_of, step._inbound_nodes[node].input_tensors))
        return kinds.pop() if len(kinds) == 1 else None
    if hasattr(step, "activation") or isinstance(step, _RAW):
        return "raw"
    return _OPERATIONS.get(type(step).__name__)
