"""A light stem of 3x3 convolutions, for images of any size."""

import itertools

from keras import layers

from keras_capsules._checks import check_counts
from keras_capsules._types import Tensor
from keras_capsules.models.blocks import conv_relu_norm

GRID = 7
"""The stem shrinks the image until neither side is longer than this."""


def compact_stem(
    x: Tensor, width: int, depth: int, residual: bool = False, detail: int | None = None
) -> Tensor:
    """Strided and pooled convolutions that end in `4 * width` maps.

    Args:
        x: Scaled pixels.
        width: The filters of the first convolutions.
        depth: The convolutions after each of the two poolings.
        residual: Adds the first of those to the last, so that the others learn a correction.
        detail: The longest side before the first pooling, which strides bring the image down to.
            By default the image is at least halved, and the maps end at most `GRID` a side.
    """
    check_counts(width=width, depth=depth, detail=1 if detail is None else detail)
    if residual and depth < 2:
        raise ValueError(f"`residual` needs a `depth` of at least 2. Received: {depth}")
    numbers = itertools.count(1)

    def side(x: Tensor) -> int:
        return max(x.shape[1:3])

    def conv(x: Tensor, filters: int, stride: int = 1) -> Tensor:
        return conv_relu_norm(x, next(numbers), filters, 3, stride, padding="same")

    x = conv(x, width, 2 if side(x) > (detail or 16) else 1)
    while side(x) > (detail or 4 * GRID):
        x = conv(x, width, 2)
    x = conv(x, width)
    for stage in (1, 2):
        if side(x) > 4:
            x = layers.MaxPooling2D(padding="same", name=f"pool{stage}")(x)
        x = first = conv(x, width * 2**stage)
        for _ in range(depth - 1):
            x = conv(x, width * 2**stage)
        if residual:
            x = layers.Add(name=f"residual{stage}")([first, x])
    return x
