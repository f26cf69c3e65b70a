"""A copy of a frozen transformer that computes in bfloat16 throughout."""

from typing import Any

import keras

from keras_capsules._graphs import replay
from keras_capsules.acceleration.planning import has_bfloat16
from keras_capsules.hardware import gpu_names


def with_rounded(model: keras.Model, name: str) -> keras.Model:
    """The model with a bfloat16 copy of the nested model `name`, on a CPU where that is faster."""
    if gpu_names() or keras.backend.backend() != "tensorflow" or not has_bfloat16():
        return model

    def narrow(step: Any) -> Any:
        if not isinstance(step, keras.Layer):
            return step
        config = step.get_config() | {"dtype": "bfloat16"}
        return type(step).from_config(config)

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if layer.name == name and isinstance(layer, keras.Model):
            weights, layer = layer.get_weights(), keras.models.clone_model(layer, None, narrow)
            layer.set_weights(weights)
        return layer(*args, **kwargs)

    return keras.Model(*replay(model, call), name=model.name)
