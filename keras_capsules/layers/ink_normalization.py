import keras

from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import Float32Layer, register

MIN_CONTRAST = 1e-3
"""Keeps a blank image finite."""


@register
class InkNormalization(Float32Layer):
    """Turns writing of any shade, on paper of any shade, into ink of 1 on paper of 0.

    The paper's shade is the mean of the image's border, and the ink's is the extreme that lies
    further from it. An MNIST digit, with its black border, is only scaled.

    It takes and returns `(batch, height, width, channels)`.

    >>> dot = np.float32([[200, 200, 200], [200, 90, 200], [200, 200, 200]])
    >>> print(np.array(kc.InkNormalization()(dot[None, :, :, None]))[0, 1, :, 0].tolist())
    [0.0, 1.0, 0.0]
    """

    def call(self, inputs: Tensor) -> Tensor:
        images, axes = ops.at_least_float32(inputs), (1, 2)
        edges = [images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]]
        paper = keras.ops.mean(keras.ops.concatenate(edges, axis=1), axis=1)
        lighter = images - paper[:, None, None]
        above = keras.ops.max(lighter, axes, keepdims=True, initial=0.0)
        below = keras.ops.max(-lighter, axes, keepdims=True, initial=0.0)
        ink = keras.ops.relu(keras.ops.where(above >= below, lighter, -lighter))
        return ink / keras.ops.maximum(keras.ops.maximum(above, below), MIN_CONTRAST)
