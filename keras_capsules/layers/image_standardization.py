import math

import keras

from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register


@register
class ImageStandardization(Float32Layer):
    """Gives each image mean 0 and deviation 1, over all its pixels and channels together.

    It takes and returns `(batch, height, width, channels)`. As in
    `tf.image.per_image_standardization`, the deviation counts as at least `1 / sqrt(values)`, so
    that a blank image stays finite.

    >>> image = np.float32([10, 10, 30, 30]).reshape(1, 2, 2, 1)
    >>> print(np.ravel(kc.ImageStandardization()(image)).round(2))
    [-1. -1.  1.  1.]
    """

    def call(self, inputs: Tensor) -> Tensor:
        images = ops.at_least_float32(inputs)
        axes = list(range(1, len(images.shape)))
        centred = images - keras.ops.mean(images, axes, keepdims=True)
        variance = keras.ops.mean(keras.ops.square(centred), axes, keepdims=True)
        floor = 1 / math.prod(images.shape[1:])
        return centred * keras.ops.rsqrt(keras.ops.maximum(variance, floor))
