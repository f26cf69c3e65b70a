"""A temperature on a model's probabilities, made of stock operations."""

import keras

from keras_capsules.tasks.calibration import tempered

TEMPERATURE = "temperature"


def with_temperature(model: keras.Model, temperature: float, independent: bool) -> keras.Model:
    """The same layers, with the logits of their probabilities divided by `temperature`.

    Args:
        model: Gives probabilities.
        temperature: Above 1 it makes the model less sure, and below 1 surer.
        independent: Whether they come from a sigmoid rather than a softmax.
    """
    given = keras.Input(model.output_shape[1:])
    last = keras.Model(given, tempered(given, temperature, independent), name=TEMPERATURE)
    return keras.Model(model.inputs[0], last(model.outputs[0]), name=model.name)


def without_temperature(model: keras.Model) -> keras.Model:
    """The model as it was trained."""
    last, node, _ = model.outputs[0]._keras_history
    if last.name != TEMPERATURE or not isinstance(last, keras.Model):
        return model
    (before,) = last._inbound_nodes[node].input_tensors
    return keras.Model(model.inputs[0], before, name=model.name)
