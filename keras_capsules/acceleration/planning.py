"""Which form of a convolution is cheapest: by formula, never by timing, so that runs repeat."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import archspec.cpu.detect
import keras

from keras_capsules._types import Shape
from keras_capsules.acceleration.fourier import axes_of

MOVE = 10
"""Reading or writing one number takes about as long as this many multiply-adds."""

OVERHEAD = 20_000_000
"""The multiply-adds that fit in the time it takes to start a form's extra operations."""


class Form(NamedTuple):
    """How to run a convolution."""

    method: Literal["direct", "fourier", "patches"] = "direct"
    dtype: str = "float32"


def has_bfloat16() -> bool:
    """Whether this processor multiplies bfloat16 numbers natively."""
    return "avx512_bf16" in archspec.cpu.detect.detected_info().features


def cheapest_form(
    batch: int,
    input_shape: Shape,
    kernel_shape: Shape,
    strides: Sequence[int],
    padding: str,
    bfloat16: bool,
) -> Form:
    """The form with the lowest estimated cost for one batch."""
    rows, columns = axes_of(input_shape, kernel_shape, strides, padding)
    *_, channels, filters = kernel_shape
    weights = math.prod(kernel_shape)
    direct = batch * rows.outputs * columns.outputs * weights

    depth = rows.stride * columns.stride * channels
    pixels = rows.size * columns.size
    transform = pixels * (rows.size + 3 * columns.size + 8 * MOVE)
    per_image = transform * (depth + filters) + 1.5 * pixels * depth * filters
    per_call = 1.5 * pixels * depth * filters * (rows.taps * columns.taps + 2 * MOVE)
    fourier = batch * per_image + per_call + OVERHEAD

    if keras.backend.backend() == "jax":
        # XLA's own convolution is slow, above all its gradient for few channels or a large strided
        # kernel. XLA gains nothing from bfloat16, and takes fresh memory for the transformed kernel
        # in every call.
        if channels <= 4:
            return Form("patches")
        if fourier + 3 * per_call < 2.5 * direct:
            return Form("fourier")
        return Form("patches" if max(strides) > 1 and rows.taps * columns.taps > 9 else "direct")

    costs = {Form("direct"): direct, Form("fourier"): fourier}
    if bfloat16:
        casts = MOVE * (2 * weights + batch * math.prod(input_shape[1:])) + 2 * OVERHEAD
        costs |= {form._replace(dtype="bfloat16"): cost / 2 + casts for form, cost in costs.items()}
    return min(costs, key=costs.__getitem__)
