"""`decode_image`'s resizing inside an export, in operations that every runtime has."""

from typing import Any

from keras_capsules._types import Tensor
from keras_capsules.data.images import PADDING, ROUND_UP, ZOOM, Framing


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

    x = tf.reshape(tf.transpose(images - PADDING, (0, 3, 1, 2)), (-1, shape[2])) @ across
    x = tf.transpose(tf.reshape(x, (-1, shape[1], width)), (0, 2, 1))
    x = tf.reshape(tf.reshape(x, (-1, shape[1])) @ down, (-1, channels, width, height))
    x = tf.transpose(x, (0, 3, 2, 1)) + PADDING
    # Bicubic weights overshoot at edges, where Pillow clips.
    low, high = tf.minimum(tf.reduce_min(images), 0), tf.maximum(tf.reduce_max(images), 255)
    return tf.minimum(tf.maximum(x, low), high)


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
