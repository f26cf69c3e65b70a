"""Reusing a model or a layer without changing it."""

import keras

from keras_capsules._checks import check_counts


def with_new_classes(model: keras.Model, num_classes: int) -> keras.Model:
    """A copy of a catalogue model whose class layers are new, and whose other weights are kept.

    The class layers are those named `scores` or `class_...` that have a size for the classes.
    """
    check_counts(num_classes=num_classes)
    kept = {}

    def clone(layer: keras.Layer) -> keras.Layer:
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
    return keras.Model(copy.input, copy.output, name=model.name)


def fresh_copy(layer: keras.Layer) -> keras.Layer:
    """A layer or model like this one that shares nothing with it, with any weights that it has."""
    if isinstance(layer, keras.Model):
        copy = keras.models.clone_model(layer, recursive=isinstance(layer, keras.Function))
    else:
        copy = type(layer).from_config(layer.get_config())
    if layer.weights:
        if not copy.built:
            copy.build_from_config(layer.get_build_config())
        copy.set_weights(layer.get_weights())
    return copy
