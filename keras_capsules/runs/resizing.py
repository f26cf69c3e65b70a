"""`decode_image`'s resizing inside an export, in operations that every runtime has."""

from typing import Any

from keras_capsules._types import Tensor
from keras_capsules.data.images import PADDING, ROUND_UP, ZOOM, Framing
from keras_capsules.data.pixels import DIM


def framed(images: Tensor, height: int, width: int, framing: Framing) -> Tensor:
    """Bring a batch of any size to this one. A batch that has it already is passed on."""
    import tensorflow as tf

    images, wanted = tf.cast(images, tf.float32), (-1, height, width, images.shape[3])
    fits = tf.equal(tf.shape(images)[1], height) & tf.equal(tf.shape(images)[2], width)
    either = tf.cond(fits, lambda: images, lambda: _resized(tf, images, height, width, framing))
    return tf.reshape(either, wanted)


def _resized(tf: Any, images: Tensor, height: int, width: int, framing: Framing) -> Tensor:
    shape, channels = tf.shape(images), images.shape[3]
    rows, columns = tf.cast(shape[1], tf.float32), tf.cast(shape[2], tf.float32)
    kept = float(height), float(width)
    if proportional := framing in ZOOM:
        scales = height / rows, width / columns
        scale = tf.minimum(tf.minimum(*scales) * ZOOM[framing], tf.maximum(*scales))
        kept = tuple(tf.maximum(tf.floor(side * scale + ROUND_UP), 1) for side in (rows, columns))
    down, across = (
        _weights(tf, rows, kept[0], height, proportional),
        _weights(tf, columns, kept[1], width, proportional),
    )

    pixels = tf.reshape(images, (shape[0], -1))
    low, high = tf.reduce_min(pixels, 1, True), tf.reduce_max(pixels, 1, True)
    whole = tf.equal(tf.reduce_max(pixels - tf.floor(pixels), 1, True), 0) & (high >= DIM)

    def clipped(x: Tensor) -> Tensor:
        return tf.minimum(tf.maximum(x, tf.minimum(low, 0)), tf.maximum(high, 255))

    def resampled(x: Tensor, weights: Tensor) -> Tensor:
        """Along the last axis. Pillow rounds and clips an 8-bit image after each of its passes."""
        x = tf.reshape(x - PADDING, (-1, tf.shape(weights)[0])) @ weights
        x = tf.reshape(x, (shape[0], -1)) + PADDING
        return tf.where(whole, clipped(tf.floor(x + 0.5)), x)

    x = resampled(tf.transpose(images, (0, 3, 1, 2)), across)
    x = resampled(tf.transpose(tf.reshape(x, (-1, shape[1], width)), (0, 2, 1)), down)
    return tf.transpose(tf.reshape(clipped(x), (-1, channels, width, height)), (0, 3, 2, 1))


def _weights(tf: Any, old: Tensor, kept: Tensor, new: int, cubic: bool) -> Tensor:
    """Pillow's antialiased filter, `(old, new)`, onto `kept` places centred on the `new`."""
    places = tf.range(new, dtype=tf.float32) + 0.5 - tf.floor((new - kept) / 2)
    pixels = tf.cast(tf.range(tf.cast(old, tf.int32)), tf.float32)[:, None] + 0.5
    d = tf.abs(pixels - places * (old / kept)) / tf.maximum(old / kept, 1)
    weights = tf.maximum(1 - d, 0)
    if cubic:
        far = tf.minimum(d, 2)
        weights = tf.where(
            d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - far / 2) * far - 4) * far + 2
        )
    inside = tf.cast((places > 0) & (places < kept), tf.float32)
    return weights * inside / tf.maximum(tf.reduce_sum(weights, 0), 1e-6)
