"""The augmentations, as functions of a batch and a seed, on either backend."""

import math
from collections.abc import Sequence

from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.config import Augmentation
from keras_capsules.data.draws import integers, uniform


def affine(
    images: Tensor,
    scale: Tensor | float = 1.0,
    degrees: Tensor | float = 0.0,
    shear: Tensor | float = 0.0,
    right: Tensor | float = 0.0,
    down: Tensor | float = 0.0,
    fill: str = "zero",
) -> Tensor:
    """Scale, shear and turn each image about its centre, then move it, in one resampling."""
    _, height, width, _ = images.shape
    zero = ops.zeros_like(images[:, 0, 0, 0])
    angle = zero + degrees * (math.pi / 180)
    # The operation wants the inverse map, from each output pixel to where it is read.
    cos, sin = ops.cos(angle) / scale, ops.sin(angle) / scale
    xx, xy, yx, yy = cos + shear * sin, sin - shear * cos, -sin, cos
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    x, y = middle_x + right, middle_y + down
    row_x, row_y = [xx, xy, middle_x - xx * x - xy * y], [yx, yy, middle_y - yx * x - yy * y]
    matrices = ops.stack([*row_x, *row_y, zero, zero], axis=1)
    mode = "constant" if fill == "zero" else "nearest"
    return ops.image.affine_transform(images, matrices, "bilinear", mode, 0.0, "channels_last")


def random_affine(images: Tensor, seed: Tensor, settings: Augmentation) -> Tensor:
    """The scale, shifts, rotation and shear of `settings`."""
    s = settings
    if not (s.scale or s.shift or s.rotation or s.shear or s.pixel_shift):
        return images
    count = ops.shape(images)[0]
    limits = ops.array([s.scale, s.rotation, s.shear, s.shift, s.shift], "float32")[:, None]
    scale, degrees, shear, right, down = ops.unstack(uniform(seed, 0, (5, count), limits))
    whole = ops.cast(integers(seed, 1, (2, count), -s.pixel_shift, s.pixel_shift), "float32")
    _, height, width, _ = images.shape
    right, down = right * width + whole[0], down * height + whole[1]
    return affine(images, 1 + scale, degrees, shear, right, down, s.fill)


def crop(images: Tensor, seed: Tensor, size: Sequence[int], random: bool) -> Tensor:
    """A window of each image, central or at a random place."""
    for axis, kept in enumerate(size, start=1):
        spare = images.shape[axis] - kept
        low, high = (0, spare) if random else (spare // 2, spare // 2)
        starts = integers(seed, 1 + axis, (ops.shape(images)[0], 1), low, high)
        places = ops.expand_dims(ops.expand_dims(starts + ops.arange(kept), 3 - axis), 3)
        images = ops.take_along_axis(images, places, axis)
    return images


def flip_and_light(images: Tensor, seed: Tensor, settings: Augmentation) -> Tensor:
    """The flip, brightness and contrast of `settings`. As in the baselines, nothing is clipped."""
    each = (ops.shape(images)[0], 1, 1, 1)
    if settings.flip:
        images = ops.where(uniform(seed, 4, each, 1) > 0, ops.flip(images, 2), images)
    if settings.brightness:
        images += uniform(seed, 5, each, settings.brightness)
    if settings.contrast:
        mean = ops.mean(images, (1, 2), keepdims=True)
        images = mean + (images - mean) * (1 + uniform(seed, 6, each, settings.contrast))
    return images


def erase(images: Tensor, seed: Tensor, share: float) -> Tensor:
    """Paint a patch in each image's mean colour. Its centre is anywhere, so it may overhang."""
    patch = _patch(images, seed, 7, share)
    return ops.where(patch, ops.mean(images, (1, 2), keepdims=True), images)


def mix(images: Tensor, labels: Tensor, seed: Tensor, draw: Tensor) -> tuple[Tensor, Tensor]:
    """Mixup or cutmix of each image with the one before it in the batch.

    Args:
        images: A shuffled batch.
        labels: Each class's share of each image, `(batch, classes)`.
        seed: Places the patches.
        draw: The share of the other image, and 1 to paste a patch of that area or 0 to blend.
    """
    share, paste = draw[0], draw[1]
    patch = ops.cast(_patch(images, seed, 9, ops.sqrt(share)), "float32")
    other = paste * patch + (1 - paste) * share
    shown = ops.mean(other, (1, 2))
    return (
        images + other * (ops.roll(images, 1, 0) - images),
        labels + shown * (ops.roll(labels, 1, 0) - labels),
    )


def _patch(images: Tensor, seed: Tensor, key: int, share: Tensor) -> Tensor:
    """A rectangle in each image with that share of its sides, `(batch, height, width, 1)`."""

    def covered(axis: int) -> Tensor:
        size = images.shape[axis]
        side = ops.cast(ops.round(share * size), "int32")
        centres = integers(seed, key + axis - 1, (ops.shape(images)[0], 1), 0, size - 1)
        offsets = ops.arange(size) - centres + side // 2
        return (offsets >= 0) & (offsets < side)

    return covered(1)[:, :, None, None] & covered(2)[:, None, :, None]
