from keras_capsules import ops
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class CapsuleLength(Float32Layer):
    """Measures each capsule's length, which says how strongly it is present.

    `(..., dim)` becomes `(...)`. The lengths of class capsules are scores for `MarginLoss`, and do
    not sum to 1.

    >>> print(np.round(kc.CapsuleLength()(np.float32([[[0.3, 0.4], [0.0, 0.9]]])), 2))
    [[0.5 0.9]]
    """

    def call(self, inputs: Tensor) -> Tensor:
        return ops.length(inputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:-1]
