from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class Squash(Float32Layer):
    """Maps a capsule's length n to n² / (1 + n²), as in "Dynamic Routing Between Capsules"."""

    def call(self, inputs: Tensor) -> Tensor:
        return ops.squash(inputs)
