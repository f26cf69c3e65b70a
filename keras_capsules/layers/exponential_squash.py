from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class ExponentialSquash(Float32Layer):
    """Maps a capsule's length n to 1 - exp(-n), as in "Efficient-CapsNet".

    It takes and returns `(..., dim)`, and keeps each capsule's direction.

    >>> print(np.round(kc.ExponentialSquash()(np.float32([[1, 0]])), 2))
    [[0.63 0.  ]]
    """

    def call(self, inputs: Tensor) -> Tensor:
        return ops.exponential_squash(inputs)
