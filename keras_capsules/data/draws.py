"""Random numbers that depend on a seed tensor and a key alone, which `keras.random` lacks."""

import sys
from collections.abc import Sequence
from typing import Any

import keras

from keras_capsules._types import Tensor


def _backend() -> tuple[bool, Any]:
    """Whether the backend is JAX, and its module of random numbers."""
    name = keras.backend.backend()
    return name == "jax", sys.modules[name].random


def fold(seed: Tensor, key: int) -> Tensor:
    """Another seed, independent for each key."""
    return _backend()[1].fold_in(seed, key)


def uniform(seed: Tensor, key: int, shape: Sequence, limit: Tensor) -> Tensor:
    """Values between `-limit` and `limit`."""
    (on_jax, random), seed = _backend(), fold(seed, key)
    if on_jax:
        return random.uniform(seed, shape, minval=-1.0, maxval=1.0) * limit
    return random.stateless_uniform(shape, seed, -1.0, 1.0) * limit


def integers(seed: Tensor, key: int, shape: Sequence, low: int, high: int) -> Tensor:
    """Integers from `low` to `high`, both included."""
    (on_jax, random), seed = _backend(), fold(seed, key)
    if on_jax:
        return random.randint(seed, shape, low, high + 1)
    return random.stateless_uniform(shape, seed, low, high + 1, "int32")


def normal(seed: Tensor, shape: Sequence, deviation: float) -> Tensor:
    """Normal values around 0."""
    on_jax, random = _backend()
    draw = random.normal(seed, shape) if on_jax else random.stateless_normal(shape, seed)
    return draw * deviation
