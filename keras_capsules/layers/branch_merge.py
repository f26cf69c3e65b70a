from collections.abc import Sequence
from typing import Any

import keras

from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register


@register
class BranchMerge(keras.layers.Layer):
    """Merges the branches' scores, as in "No Routing Needed Between Capsules".

    It takes a list of `(batch, classes)` tensors. Each is multiplied by one learned weight and
    batch-normalised without a scale, and the results are added.

    >>> kc.BranchMerge()([keras.Input((10,)), keras.Input((10,)), keras.Input((10,))]).shape
    (None, 10)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = keras.layers.BatchNormalization(scale=False, dtype=self.dtype_policy)

    def build(self, input_shape: Sequence[Shape]) -> None:
        self.gains = self.add_weight((len(input_shape),), "ones", name="gains")
        self.norm.build((*input_shape[0], len(input_shape)))

    def call(self, inputs: Sequence[Tensor], training: bool = False) -> Tensor:
        weighted = keras.ops.stack(inputs, axis=-1) * self.gains
        return keras.ops.sum(self.norm(weighted, training=training), axis=-1)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[0]
