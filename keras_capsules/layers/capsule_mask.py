import keras

from keras_capsules import ops
from keras_capsules._checks import check_capsules
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register


@register
class CapsuleMask(keras.layers.Layer):
    """Zeroes all but the labelled capsules and flattens them, for a decoder.

    Call it as `mask(capsules, labels)`, with class numbers or one-hot rows. Without labels it
    keeps the longest capsule. `(batch, capsules, dim)` becomes `(batch, capsules * dim)`.

    >>> capsules = np.float32([[[1, 1], [2, 2]]])
    >>> print(np.array(kc.CapsuleMask()(capsules)))
    [[0. 0. 2. 2.]]
    >>> print(np.array(kc.CapsuleMask()(capsules, np.array([0]))))
    [[1. 1. 0. 0.]]
    """

    def __init__(self, **kwargs: object) -> None:
        # Autocasting would round class numbers above 256 in bfloat16.
        super().__init__(autocast=False, **kwargs)

    def build(self, capsules_shape: Shape) -> None:
        check_capsules("CapsuleMask", capsules_shape, known_count=True)

    def call(self, capsules: Tensor, labels: Tensor | None = None) -> Tensor:
        _, count, dim = capsules.shape
        if labels is None:  # ONNX and LiteRT cannot take an argmax of floats
            longest = keras.ops.top_k(ops.length(capsules), 1)[1]
            keep = keras.ops.equal(longest, keras.ops.arange(count))
        else:
            keep = ops.class_indicators(labels, count)
        keep = keras.ops.cast(keep[:, :, None], self.compute_dtype)
        masked = keras.ops.cast(capsules, self.compute_dtype) * keep
        return keras.ops.reshape(masked, (-1, count * dim))

    def compute_output_shape(self, capsules_shape: Shape) -> Shape:
        return capsules_shape[0], capsules_shape[1] * capsules_shape[2]
