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

    >>> FeaturePooling()(keras.Input((257, 384))).shape
    (None, 768)
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.supports_masking = False

    def call(self, inputs: Tensor) -> Tensor:
        x = ops.at_least_float32(inputs)
        if len(x.shape) == 4:
            x = keras.ops.mean(x, (1, 2))
        elif len(x.shape) == 3:
            others = x[:, 1:] if x.shape[1] > 1 else x
            x = keras.ops.concatenate([x[:, 0], keras.ops.mean(others, 1)], 1)
        return x * keras.ops.rsqrt(keras.ops.mean(keras.ops.square(x), 1, keepdims=True) + 1e-12)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], input_shape[-1] * (2 if len(input_shape) == 3 else 1)
