"""Layers that compute what a stock layer does, from that layer's variables, but faster."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import keras
from keras import ops

from keras_capsules._types import Shape, Tensor
from keras_capsules.acceleration.fourier import fourier_conv
from keras_capsules.acceleration.patches import patch_conv
from keras_capsules.acceleration.planning import Engine, Form, cheapest_form
from keras_capsules.layers import PrimaryCapsule, PrimaryPoses
from keras_capsules.layers._base import register

USUAL_BATCH = 128
"""What to plan for when the batch size is not known while tracing."""

SMALL = 50_000
"""With fewer values than this, setting up a fused batch norm takes longer than it saves."""

METHODS: dict[str, Callable[..., Tensor]] = {
    "direct": functools.partial(ops.conv, data_format="channels_last"),
    "fourier": fourier_conv,
    "patches": patch_conv,
}


class Wrapper(keras.Layer):
    """Stands in for `layer`. It takes float32 or bfloat16, and may return either."""

    def __init__(self, layer: keras.Layer) -> None:
        super().__init__(name=layer.name, dtype="float32", autocast=False)
        self.layer = layer
        self.built = True

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.layer.compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        return {"layer": keras.saving.serialize_keras_object(self.layer)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


@register
class Selection(Wrapper):
    """A layer that only picks among its inputs, and so needs them no wider than they are."""

    @staticmethod
    def suits(layer: keras.Layer) -> bool:
        return type(layer) in (keras.layers.MaxPooling2D, keras.layers.ReLU)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return self.layer.call(inputs)


@register
class FastConvolution(Wrapper):
    """A `Conv2D`, `PrimaryCapsule` or `PrimaryPoses` in its cheapest form for `batch` images."""

    def __init__(
        self,
        layer: keras.Layer,
        bfloat16: bool,
        batch: int | None = None,
        engine: Engine = "onednn",
    ) -> None:
        super().__init__(layer)
        self.bfloat16, self.batch, self.engine = bfloat16, batch, engine

    def get_config(self) -> dict[str, Any]:
        plan = {"bfloat16": self.bfloat16, "batch": self.batch, "engine": self.engine}
        return super().get_config() | plan

    @staticmethod
    def suits(layer: keras.Layer) -> bool:
        return type(layer) in (PrimaryCapsule, PrimaryPoses) or (
            type(layer) is keras.layers.Conv2D
            and (layer.groups, layer.dilation_rate) == (1, (1, 1))
            and layer.data_format == "channels_last"
        )

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        outputs = self._convolved(inputs, training)
        if isinstance(self.layer, PrimaryPoses):
            return self.layer.to_capsules(outputs, training)
        return self.layer.to_capsules(outputs) if self._makes_capsules else outputs

    @property
    def _makes_capsules(self) -> bool:
        return not isinstance(self.layer, keras.layers.Conv2D)

    def form_for(self, batch: int, input_shape: Shape, training: bool = False) -> Form:
        """The cheapest form for a batch of that size."""
        layer = self.layer
        window = tuple(layer.kernel.shape), layer.strides, layer.padding
        plan = self.bfloat16, self.engine, training
        return cheapest_form(batch, tuple(input_shape), *window, *plan)

    def _convolved(self, inputs: Tensor, training: bool) -> Tensor:
        form_for = functools.partial(
            self.form_for, input_shape=inputs.shape, training=bool(training)
        )
        if isinstance(known := self.batch or inputs.shape[0], int):
            return self._run(inputs, form_for(known))
        usual, single = form_for(USUAL_BATCH), form_for(1)
        if training or usual == single:
            return self._run(inputs, usual)
        # A model that predicts may be given one image next, so the graph holds both forms.
        threshold = next(batch for batch in range(2, USUAL_BATCH + 1) if form_for(batch) == usual)
        dtype = "float32" if self._makes_capsules else usual.dtype
        return ops.cond(
            ops.shape(inputs)[0] >= threshold,
            lambda: ops.cast(self._run(inputs, usual), dtype),
            lambda: ops.cast(self._run(inputs, single), dtype),
        )

    def _run(self, inputs: Tensor, form: Form) -> Tensor:
        layer = self.layer
        outputs = METHODS[form.method](
            ops.cast(inputs, form.dtype),
            ops.cast(layer.kernel, form.dtype),
            layer.strides,
            layer.padding,
        )
        if self._makes_capsules:
            return ops.cast(outputs, "float32")
        if layer.use_bias:
            outputs = ops.add(outputs, ops.cast(layer.bias, form.dtype))
        if layer.activation not in (keras.activations.relu, keras.activations.linear):
            outputs = ops.cast(outputs, "float32")
        return layer.activation(outputs)


@register
class FusedBatchNormalization(Wrapper):
    """A `BatchNormalization` as TensorFlow's one fused operation, where Keras uses a dozen.

    JAX needs no such wrapper: XLA fuses the stock layer.
    """

    @staticmethod
    def suits(layer: keras.Layer) -> bool:
        return (
            keras.backend.backend() == "tensorflow"
            and type(layer) is keras.layers.BatchNormalization
            and layer.axis in (-1, 3)
            and not (layer.synchronized or layer.renorm)
        )

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        import tensorflow as tf

        layer = self.layer
        if None not in inputs.shape and math.prod(inputs.shape) < SMALL:
            return layer(inputs, training=training)
        learning = bool(training) and layer.trainable
        channels = inputs.shape[-1:]
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs,
            layer.gamma if layer.scale else ops.ones(channels, "float32"),
            layer.beta if layer.center else ops.zeros(channels, "float32"),
            None if learning else layer.moving_mean,
            None if learning else layer.moving_variance,
            layer.epsilon,
            is_training=learning,
        )
        if learning:
            # The fused operation divides by n - 1, and Keras by n.
            count = ops.cast(math.prod(ops.shape(inputs)[:-1]), "float32")
            variance = variance * (count - 1) / count
            for moving, new in (layer.moving_mean, mean), (layer.moving_variance, variance):
                moving.assign(moving * layer.momentum + new * (1 - layer.momentum))
        return outputs
