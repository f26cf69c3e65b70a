import math
from typing import Any

import keras
import numpy as np

from keras_capsules import ops
from keras_capsules._checks import check_capsules, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register, wide_spec


@register
class TransposeConv3DParent(KernelLayer):
    """The parent capsules of "Entropy Voting Between Capsules".

    A transposed convolution runs along the capsules, with every child as an input channel.
    `(batch, children, dim)` becomes `(batch, num_capsules, dim * strides)`, in float32 or wider.
    The weights have the layout of `keras.layers.Conv3DTranspose`.

    Args:
        num_capsules: The number of parents, usually one for each class.
        kernel_size: The taps along a capsule.
        strides: How many times longer a parent is than a child.
        center: Subtracts softplus(0) from the children first. All-positive children move all of a
            parent's weights in step, which can slow learning. `False` is the paper's layer.
        activation: An element-wise function. Entropy voting needs positive capsules.
        kernel_initializer: How the kernel starts, as in any Keras layer.
        kernel_regularizer: A Keras regularizer for the kernel.
        ripple: Added to and taken from a parent's values in turn, before the activation. A kernel
            of zeros then starts all parents level, and none of them constant.

    >>> kc.TransposeConv3DParent(10)(keras.Input((1152, 8))).shape
    (None, 10, 16)
    """

    def __init__(
        self,
        num_capsules: int,
        kernel_size: int = 5,
        strides: int = 2,
        center: bool = True,
        activation: Any = "softplus",
        kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None,
        ripple: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_capsules=num_capsules, kernel_size=kernel_size, strides=strides)
        self.num_capsules = num_capsules
        self.kernel_size = kernel_size
        self.strides = strides
        self.center = center
        self.ripple = ripple
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: Shape) -> None:
        check_capsules("TransposeConv3DParent", input_shape, known_count=True)
        self.kernel = self.add_kernel((self.kernel_size, 1, 1, self.num_capsules, input_shape[1]))
        self.bias = self.add_weight((self.num_capsules,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        offset = math.log(2) if self.center else 0.0
        parents = ops.transposed_parents(inputs, self.kernel, self.bias, self.strides, offset)
        parents = ops.at_least_float32(parents)
        if self.ripple:
            parents += np.resize(np.array([1, -1], "float32") * self.ripple, parents.shape[-1])
        return self.activation(parents)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.num_capsules, input_shape[2] * self.strides

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_capsules": self.num_capsules,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "center": self.center,
            "activation": keras.activations.serialize(self.activation),
            **({"ripple": self.ripple} if self.ripple else {}),  # keeps older runs' fingerprints
        }
