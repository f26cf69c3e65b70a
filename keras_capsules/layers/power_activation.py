from typing import Any

from keras_capsules import ops
from keras_capsules._checks import check_positive
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class PowerActivation(Float32Layer):
    """The powered activation of "Reducing the dilution" (Eq. 15 to 17), squash included.

    It takes and returns `(..., dim)`, and makes short capsules fade beside long ones. Capsules that
    start much shorter than 1 hardly learn: see `PrimaryCapsule`'s `scale`.

    Args:
        n: The power to which the squashed length is raised.

    >>> print(np.round(kc.PowerActivation(n=3)(np.float32([[1, 0], [3, 0]])), 3))
    [[0.125 0.   ]
     [0.729 0.   ]]
    """

    def __init__(self, n: float = 6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_positive(n=n)
        self.n = n

    def call(self, inputs: Tensor) -> Tensor:
        return ops.power_activation(inputs, self.n)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"n": self.n}
