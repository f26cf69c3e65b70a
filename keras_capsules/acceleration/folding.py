"""Batch normalisation, folded into the convolution after it, for inference."""

import itertools
from typing import Any

import keras
import numpy as np
from keras import layers

from keras_capsules._graphs import replay
from keras_capsules._types import Tensor


def folded(model: keras.Model) -> keras.Model:
    """A model with the same outputs in inference, and fewer steps. It shares the other layers.

    Only a convolution without padding can take a normalisation in: a padded one would have to
    shift its zeros too. Runtimes themselves fold one that directly follows a convolution.
    """

    numbers = itertools.count(1)

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if type(layer) is layers.Conv2D and len(args) == 1 and _takes_a_normalisation(layer):
            before, node, _ = args[0]._keras_history
            if type(before) is layers.BatchNormalization and before.axis in (-1, 3):
                inputs = before._inbound_nodes[node].input_tensors[0]
                return _both(before, layer, f"{layer.name}_folded{next(numbers)}", inputs)
        return layer(*args, **kwargs)

    return keras.Model(*replay(model, call), name=model.name)


def _takes_a_normalisation(conv: layers.Conv2D) -> bool:
    plain = (conv.padding, conv.groups, conv.data_format) == ("valid", 1, "channels_last")
    return plain and conv.dtype_policy.name == "float32"


def _both(
    norm: layers.BatchNormalization, conv: layers.Conv2D, name: str, inputs: Tensor
) -> Tensor:
    scale = np.asarray(norm.gamma if norm.scale else 1) / np.sqrt(
        norm.moving_variance.numpy() + norm.epsilon
    )
    shift = np.asarray(norm.beta if norm.center else 0) - scale * norm.moving_mean.numpy()
    kernel = keras.ops.convert_to_numpy(conv.kernel)
    bias = np.asarray(conv.bias if conv.use_bias else 0) + np.einsum("hwcf,c->f", kernel, shift)
    merged = layers.Conv2D.from_config(conv.get_config() | {"use_bias": True, "name": name})
    outputs = merged(inputs)
    merged.set_weights([kernel * scale[:, None], bias])
    return outputs
