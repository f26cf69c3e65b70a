"""The MNIST augmentation of "No Routing Needed Between Capsules" and "Efficient-CapsNet"."""

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.data.draws import fold, integers, normal, uniform
from keras_capsules.data.transforms import affine

MAX_NARROWING = 7
ERASED_SIDE = 4


def distort_digits(images: Tensor, seed: Tensor, whole_degrees: bool) -> Tensor:
    """Rotate half of the digits; then shift, narrow and partly erase them all."""
    seed = fold(seed, 100)
    count = ops.shape(images)[0]
    draws = ops.clip(normal(seed, (4, count), 0.33), -0.9999, 0.9999)
    turn, right, down, narrowing = ops.unstack(draws)

    degrees = ops.where(uniform(seed, 0, (count,), 1) > 0, 30 * turn, 0)
    if whole_degrees:
        degrees = ops.sign(degrees) * ops.floor(ops.abs(degrees))
    images = affine(images, degrees=degrees)
    images = affine(
        images, right=_within_margin(images, 2, right), down=_within_margin(images, 1, down)
    )
    return _erase(_narrow(images, ops.abs(narrowing)), seed)


def _within_margin(images: Tensor, axis: int, draw: Tensor) -> Tensor:
    """A whole-pixel shift along an axis that loses no ink."""
    ink = ops.max(images, (3 - axis, 3))
    before, after = (
        ops.sum(ops.cast(ops.cumsum(ink[:, ::step], 1) == 0, "float32"), 1) for step in (1, -1)
    )
    return ops.floor(draw * ops.where(draw < 0, before, after + 1))


def _narrow(images: Tensor, draw: Tensor) -> Tensor:
    """Squeeze each image by 1 to 7 columns, with an antialiased Lanczos filter."""
    width = images.shape[2]
    identity = ops.eye(width)[..., None]
    lanczos = {"interpolation": "lanczos3", "antialias": True, "data_format": "channels_last"}
    squeezes = [
        ops.pad(ops.image.resize(identity, (width, width - n), **lanczos)[..., 0], [(0, 0), (0, n)])
        for n in range(1, MAX_NARROWING + 1)
    ]
    lost = ops.floor(MAX_NARROWING * draw + 1)
    matrices = ops.take(ops.stack(squeezes), ops.cast(lost, "int32") - 1, axis=0)
    images = ops.einsum("bhwc,bwv->bhvc", images, matrices)
    return affine(images, right=ops.floor(lost / 2) + ops.floor(2 * draw))


def _erase(images: Tensor, seed: Tensor) -> Tensor:
    """Blank one small square, away from the edges."""

    def covered(axis: int) -> Tensor:
        size = images.shape[axis]
        offsets = ops.arange(size) - integers(seed, axis, (ops.shape(images)[0], 1), 4, size - 6)
        return (offsets >= 0) & (offsets < ERASED_SIDE)

    return ops.where(covered(1)[:, :, None, None] & covered(2)[:, None, :, None], 0.0, images)
