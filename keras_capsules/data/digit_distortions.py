"""The MNIST augmentation of "No Routing Needed Between Capsules" and "Efficient-CapsNet"."""

import tensorflow as tf

from keras_capsules.data.transforms import affine, integers, uniform

MAX_NARROWING = 7
ERASED_SIDE = 4


def distort_digits(images: tf.Tensor, seed: tf.Tensor, whole_degrees: bool) -> tf.Tensor:
    """Rotate half of the digits; then shift, narrow and partly erase them all."""
    seed = tf.random.fold_in(seed, 100)
    count = tf.shape(images)[0]
    draws = tf.clip_by_value(tf.random.stateless_normal((4, count), seed, 0, 0.33), -0.9999, 0.9999)
    turn, right, down, narrowing = tf.unstack(draws)

    degrees = tf.where(uniform(seed, 0, (count,), 1) > 0, 30 * turn, 0)
    if whole_degrees:
        degrees = tf.sign(degrees) * tf.floor(tf.abs(degrees))
    images = affine(images, degrees=degrees)
    images = affine(
        images, right=_within_margin(images, 2, right), down=_within_margin(images, 1, down)
    )
    return _erase(_narrow(images, tf.abs(narrowing)), seed)


def _within_margin(images: tf.Tensor, axis: int, draw: tf.Tensor) -> tf.Tensor:
    """A whole-pixel shift along an axis that loses no ink."""
    ink = tf.reduce_max(images, (3 - axis, 3))
    before, after = (
        tf.reduce_sum(tf.cast(tf.cumsum(ink, 1, reverse=reverse) == 0, tf.float32), 1)
        for reverse in (False, True)
    )
    return tf.floor(draw * tf.where(draw < 0, before, after + 1))


def _narrow(images: tf.Tensor, draw: tf.Tensor) -> tf.Tensor:
    """Squeeze each image by 1 to 7 columns, with an antialiased Lanczos filter."""
    width = images.shape[2]
    identity = tf.eye(width)[..., None]
    squeezes = [
        tf.pad(
            tf.image.resize(identity, (width, width - lost), "lanczos3", antialias=True)[..., 0],
            [(0, 0), (0, lost)],
        )
        for lost in range(1, MAX_NARROWING + 1)
    ]
    lost = tf.floor(MAX_NARROWING * draw + 1)
    matrices = tf.gather(tf.stack(squeezes), tf.cast(lost, tf.int32) - 1)
    images = tf.einsum("bhwc,bwv->bhvc", images, matrices)
    return affine(images, right=tf.floor(lost / 2) + tf.floor(2 * draw))


def _erase(images: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Blank one small square, away from the edges."""

    def covered(axis: int) -> tf.Tensor:
        size = images.shape[axis]
        offsets = tf.range(size) - integers(seed, axis, (tf.shape(images)[0], 1), 4, size - 6)
        return (offsets >= 0) & (offsets < ERASED_SIDE)

    return tf.where(covered(1)[:, :, None, None] & covered(2)[:, None, :, None], 0.0, images)
