"""Reusing a model or a layer without changing it."""

import keras
import numpy as np

from keras_capsules._checks import check_counts
from keras_capsules.layers import EntropyVoting, TransposeConv3DParent
from keras_capsules.models.blocks import classify
from keras_capsules.models.temperature import without_temperature
from keras_capsules.models.views import find_layer
from keras_capsules.tasks.scores import SCALED, SCORES

VOTE_GAIN = 3.0
"""A vote hardly rises above zero, so a sigmoid needs it enlarged to become sure of a class."""


def with_new_classes(model: keras.Model, num_classes: int) -> keras.Model:
    """Copy a catalogue model for other classes, and keep what its other layers have learned.

    The class layers start afresh. They are those named `scores` or `class_...` that have a size for
    the classes.

    Args:
        model: It is left as it is.
        num_classes: The new number of classes.

    Returns:
        An uncompiled model that gives `(batch, num_classes)`.

    >>> kc.with_new_classes(kc.load_pretrained("entropy_capsnet_mnist"), 26).output_shape
    (None, 26)
    """
    check_counts(num_classes=num_classes)
    model, kept = without_temperature(model), {}

    def clone(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, keras.Model):
            return fresh_copy(layer)
        config = layer.get_config()
        sizes = config.keys() & {"num_capsules", "units"}
        if sizes and (layer.name == "scores" or layer.name.startswith("class_")):
            return type(layer).from_config(config | dict.fromkeys(sizes, num_classes))
        kept[layer] = type(layer).from_config(config)
        return kept[layer]

    copy = keras.models.clone_model(keras.Model(model.input, model.output), clone_function=clone)
    if copy.output.shape[-1] != num_classes:
        raise ValueError(
            "The model has no layer named 'class_capsules' or 'scores' that sets its classes."
        )
    for old, new in kept.items():
        if getattr(old, "weights", None):
            new.set_weights(old.get_weights())
    for layer in copy.layers:
        if layer not in kept.values():
            level_classes(layer)
    return keras.Model(copy.input, copy.output, name=model.name)


def with_activation(model: keras.Model, independent: bool) -> keras.Model:
    """The same layers, with the layer `probabilities`, if there is one, as sigmoid or softmax."""
    last = find_layer(model, SCORES)
    if last is None or not find_layer(model, "probabilities"):
        return model
    scores = last.output
    if independent and isinstance(last, EntropyVoting):
        scores = keras.layers.Rescaling(VOTE_GAIN, dtype="float32", name=SCALED)(scores)
    output = classify(scores, "sigmoid" if independent else "softmax")
    return keras.Model(model.input, output, name=model.name)


def level_classes(layer: keras.Layer) -> None:
    """Give every class of a new layer the first one's kernel, so that all score alike.

    A parent that happens to be nearly constant scores hugely, so random ones start far apart.
    A kernel of zeros would make all of them constant.
    """
    if isinstance(layer, TransposeConv3DParent | keras.layers.Dense):
        kernel = layer.kernel.numpy()
        first = kernel.take([0], axis=1 if kernel.ndim == 2 else 3)
        layer.kernel.assign(np.broadcast_to(first, kernel.shape))


def fresh_copy(layer: keras.Layer) -> keras.Layer:
    """A layer or model like this one that shares nothing with it, with any weights that it has."""
    if isinstance(layer, keras.Model):
        copy = keras.models.clone_model(layer, recursive=isinstance(layer, keras.Function))
        if not layer.trainable:
            copy.trainable = False
    else:
        copy = type(layer).from_config(layer.get_config())
    if layer.weights:
        if not copy.built:
            copy.build_from_config(layer.get_build_config())
        copy.set_weights(layer.get_weights())
    return copy
