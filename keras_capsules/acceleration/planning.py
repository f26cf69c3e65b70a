"""Which form of a convolution is cheapest: by formula, never by timing, so that runs repeat."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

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


Engine = Literal["onednn", "xla", "eigen"]
"""Whose kernels run. Eigen's are those that TensorFlow has without oneDNN."""

DIRECT_COST = {"onednn": (0.65, 0.95), "xla": (1, 2), "eigen": (0.5, 0.5)}
"""A direct convolution's multiply-add in those of a matrix product: in inference, in training."""


def cheapest_form(
    batch: int,
    input_shape: Shape,
    kernel_shape: Shape,
    strides: Sequence[int],
    padding: str,
    bfloat16: bool,
    engine: Engine = "onednn",
    training: bool = False,
) -> Form:
    """The form with the lowest estimated cost for one batch."""
    rows, columns = axes_of(input_shape, kernel_shape, strides, padding)
    *_, channels, filters = kernel_shape
    weights = math.prod(kernel_shape)
    direct = batch * rows.outputs * columns.outputs * weights * DIRECT_COST[engine][training]

    depth = rows.stride * columns.stride * channels
    pixels, taps = rows.size * columns.size, len(rows.taps) * len(columns.taps)
    transform = pixels * (rows.size + 3 * columns.size + 8 * MOVE)
    per_image = transform * (depth + filters) + 1.5 * pixels * depth * filters
    per_call = 1.5 * pixels * depth * filters * (taps + 2 * MOVE)
    fourier = batch * per_image + per_call + OVERHEAD

    if engine == "xla":
        # Its own gradient is very slow for few channels, and for a large kernel with a stride.
        if channels <= 4:
            return Form("patches")
        if fourier < direct:
            return Form("fourier")
        return Form("patches" if max(strides) > 1 and taps > 9 else "direct")

    costs = {Form("direct"): direct, Form("fourier"): fourier}
    if bfloat16:
        casts = MOVE * (2 * weights + batch * math.prod(input_shape[1:])) + 2 * OVERHEAD
        costs |= {form._replace(dtype="bfloat16"): cost / 2 + casts for form, cost in costs.items()}
    return min(costs, key=costs.__getitem__)
