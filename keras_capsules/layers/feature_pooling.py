from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class FeaturePooling(Float32Layer):
    """Sums up a backbone's output as one vector, whose values have a mean square of 1.

    Maps, `(batch, height, width, maps)`, are averaged. Of tokens, `(batch, tokens, width)`, the
    first stands beside the mean of the others, because it is usually a class token.
    `(batch, features)` is only scaled.

    Args:
        midrange: Takes the middle of the lowest and the highest value in place of the mean. A small
            subject then counts for as much as a large background.

    >>> kc.FeaturePooling()(keras.Input((257, 384))).shape
    (None, 768)
    """

    def __init__(self, midrange: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.midrange = midrange
        self.supports_masking = False

    def call(self, inputs: Tensor) -> Tensor:
        x = ops.at_least_float32(inputs)
        if len(x.shape) == 4:
            x = self._pooled(x, (1, 2))
        elif len(x.shape) == 3:
            others = x[:, 1:] if x.shape[1] > 1 else x
            x = keras.ops.concatenate([x[:, 0], self._pooled(others, (1,))], 1)
        return x * keras.ops.rsqrt(keras.ops.mean(keras.ops.square(x), 1, keepdims=True) + 1e-12)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], input_shape[-1] * (2 if len(input_shape) == 3 else 1)

    def get_config(self) -> dict[str, Any]:
        # Left out when it is off, which keeps older runs' fingerprints.
        return super().get_config() | ({"midrange": True} if self.midrange else {})

    def _pooled(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        if self.midrange:
            return (keras.ops.min(x, axes) + keras.ops.max(x, axes)) / 2
        return keras.ops.mean(x, axes)
