from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class Squash(Float32Layer):
    """Maps a capsule's length n to n² / (1 + n²), as in "Dynamic Routing Between Capsules".

    It takes and returns `(..., dim)`, and keeps each capsule's direction. The new length lies below
    1, so it can stand for how likely the capsule is to be present.

    >>> print(np.round(kc.Squash()(np.float32([[1, 0], [3, 0]])), 2))
    [[0.5 0. ]
     [0.9 0. ]]
    """

    def call(self, inputs: Tensor) -> Tensor:
        return ops.squash(inputs)
