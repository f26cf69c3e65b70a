"""A model as a backbone and a head, which meet at its `FeaturePooling`."""

import keras

from keras_capsules.layers import FeaturePooling
from keras_capsules.models.views import OUTPUT, find_layer, view

FEATURES = "features"
"""The layer that sums up a backbone's output. Only a head comes after it."""


def has_features(model: keras.Model) -> bool:
    """Whether the model is built like `entropy_photo`."""
    return isinstance(find_layer(model, FEATURES), FeaturePooling)


def backbone_weights(model: keras.Model) -> list[keras.Variable] | None:
    """The weights before the features, if the model has features."""
    if not has_features(model):
        return None
    layers = model.layers[: model.layers.index(model.get_layer(FEATURES))]
    return [each for layer in layers for each in layer.weights]


def is_frozen(model: keras.Model) -> bool:
    """Whether the model has features that training does not change."""
    return has_features(model) and not any(each.trainable for each in backbone_weights(model) or ())


def head_of(model: keras.Model) -> keras.Model:
    """From the features to the model's output, on the same layers."""
    tapped = view(model, [OUTPUT], FEATURES)
    return keras.Model(tapped.input, tapped.output[OUTPUT], name=model.name)
