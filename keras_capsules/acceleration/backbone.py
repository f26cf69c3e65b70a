"""A faster copy of a frozen transformer, for running it on many images."""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from keras_capsules._graphs import replay
from keras_capsules._types import Tensor
from keras_capsules.acceleration.compiling import HAS_XLA
from keras_capsules.hardware import gpu_names, has_bfloat16


class _OnePassNormalization(layers.LayerNormalization):
    """The stock layer makes seven passes over its input, and XLA joins them."""

    def call(self, inputs: Tensor) -> Tensor:
        import tensorflow as tf

        gamma, beta = map(tf.convert_to_tensor, (self.gamma, self.beta))
        return _normalize()(inputs, gamma, beta, self.epsilon)


@functools.cache
def _normalize() -> Callable[..., Tensor]:
    import tensorflow as tf

    def normalize(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
        wide = (ops.cast(each, "float32") for each in (x, gamma, beta))
        return ops.cast(ops.layer_normalization(*wide, epsilon=epsilon), x.dtype)

    return tf.function(normalize, jit_compile=HAS_XLA, autograph=False)


def with_fast_backbone(model: keras.Model, name: str) -> keras.Model:
    """On a CPU, the model with its nested model `name` in bfloat16, or else compiled by XLA."""
    nested = any(each.name == name for each in model.layers)
    if gpu_names() or keras.backend.backend() != "tensorflow" or not nested:
        return model

    def narrow(step: Any) -> Any:
        if not isinstance(step, keras.Layer):
            return step
        kind = _OnePassNormalization if type(step) is layers.LayerNormalization else type(step)
        return kind.from_config(step.get_config() | {"dtype": "bfloat16"})

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if has_bfloat16() and layer.name == name and isinstance(layer, keras.Model):
            weights, layer = layer.get_weights(), keras.models.clone_model(layer, None, narrow)
            layer.set_weights(weights)
        return layer(*args, **kwargs)

    fast = keras.Model(*replay(model, call), name=model.name)
    fast.jit_compile = HAS_XLA and not has_bfloat16()
    return fast
