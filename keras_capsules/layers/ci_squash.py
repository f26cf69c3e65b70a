from typing import Any

from keras_capsules import ops
from keras_capsules._checks import check_positive
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class CISquash(Float32Layer):
    """The cubic-increasing squash of "Reducing the dilution" (Eq. 14).

    It maps the length n of each capsule in `(..., dim)` to `(min(n, bar) / bar) ** power`. Capsules
    that start far below the bar hardly learn, so choose it together with `PrimaryCapsule`'s
    `scale`.

    Args:
        bar: The length from which a capsule counts as fully present.
        power: How fast the length grows below the bar.

    >>> print(np.round(kc.CISquash(bar=10)(np.float32([[5, 0], [20, 0]])), 3))
    [[0.125 0.   ]
     [1.    0.   ]]
    """

    def __init__(self, bar: float = 6.5, power: float = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_positive(bar=bar, power=power)
        self.bar = bar
        self.power = power

    def call(self, inputs: Tensor) -> Tensor:
        return ops.ci_squash(inputs, self.bar, self.power)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bar": self.bar, "power": self.power}
