"""Functions that change a capsule's length and keep its direction.

Each takes `(..., dim)` and computes in float32 or wider. The papers' own forms divide by the
length, so they are NaN at zero; these are rearranged to stay finite, gradients included.
"""

import keras
from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops.numerics import at_least_float32

MIN_SQUARED_LENGTH = 1e-24
"""The square root has an infinite slope at zero, so shorter capsules count as this long."""

_savable = keras.saving.register_keras_serializable(package="keras_capsules")


def length(capsules: Tensor, keepdims: bool = False) -> Tensor:
    """Measure the Euclidean length of each capsule, with a finite gradient at zero.

    Args:
        capsules: Vectors along the last axis, `(..., dim)`.
        keepdims: Keeps the last axis, with a size of 1.

    Returns:
        The lengths, `(...)`.

    >>> float(kc.ops.length([3.0, 4.0]))
    5.0
    """
    squared = ops.sum(ops.square(at_least_float32(capsules)), axis=-1, keepdims=keepdims)
    return ops.sqrt(ops.maximum(squared, MIN_SQUARED_LENGTH))


@_savable
def squash(capsules: Tensor) -> Tensor:
    """Map length n to n² / (1 + n²) ("Dynamic Routing Between Capsules").

    Args:
        capsules: Vectors along the last axis, `(..., dim)`.

    Returns:
        Capsules of the same shape and direction, with lengths below 1.

    >>> round(float(kc.ops.length(kc.ops.squash([3.0, 4.0]))), 4)
    0.9615
    """
    return power_activation(capsules, n=1)


@_savable
def power_activation(capsules: Tensor, n: float = 6) -> Tensor:
    """Squash, then raise the length to the power `n` ("Reducing the dilution", Eq. 15 to 17).

    Args:
        capsules: Vectors along the last axis, `(..., dim)`.
        n: The higher it is, the more short capsules fade beside long ones.

    Returns:
        Capsules of the same shape and direction.

    >>> round(float(kc.ops.length(kc.ops.power_activation([0.6, 0.8], n=3))), 4)
    0.125
    """
    norm = length(capsules, keepdims=True)
    gain = norm / (1 + ops.square(norm))
    if n != 1:
        gain = gain * ops.power(gain * norm, n - 1)
    return at_least_float32(capsules) * gain


@_savable
def ci_squash(capsules: Tensor, bar: float = 6.5, power: float = 3) -> Tensor:
    """Map length n to (min(n, bar) / bar) ** power ("Reducing the dilution", Eq. 14).

    Args:
        capsules: Vectors along the last axis, `(..., dim)`.
        bar: The length from which a capsule counts as fully present.
        power: How fast the length grows below the bar.

    Returns:
        Capsules of the same shape and direction.

    >>> round(float(kc.ops.length(kc.ops.ci_squash([3.0, 4.0], bar=10))), 4)
    0.125
    """
    norm = length(capsules, keepdims=True)
    ceiling = ops.maximum(norm, bar)
    return at_least_float32(capsules) * (ops.power(norm / ceiling, power - 1) / ceiling)


@_savable
def exponential_squash(capsules: Tensor) -> Tensor:
    """Map length n to 1 - exp(-n) ("Efficient-CapsNet").

    Args:
        capsules: Vectors along the last axis, `(..., dim)`.

    Returns:
        Capsules of the same shape and direction.

    >>> round(float(kc.ops.length(kc.ops.exponential_squash([0.6, 0.8]))), 4)
    0.6321
    """
    norm = length(capsules, keepdims=True)
    # 1 - exp(-n) loses every digit for short capsules, and LiteRT has no expm1.
    half = ops.tanh(norm / 2)
    return at_least_float32(capsules) * (2 * half / (1 + half) / norm)
