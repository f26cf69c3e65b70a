from keras_capsules import ops
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class CapsuleLength(Float32Layer):
    """The length of each capsule: `(..., dim)` becomes `(...)`. Lengths do not sum to 1."""

    def call(self, inputs: Tensor) -> Tensor:
        return ops.length(inputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:-1]
