from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_built_for, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register, wide_spec


@register
class Conv3DRouting(KernelLayer):
    """The 3-D routing of "DeepCaps": one padded convolution turns each type of capsule into votes.

    `(batch, height, width, types, dim)` becomes `(batch, height, width, num_types, capsule_dim)`,
    squashed, in float32 or wider.

    Args:
        num_types: The parents at each position.
        capsule_dim: The length of a parent.
        kernel_size: The side of the convolution's kernel.
        iterations: How many times the parents are computed.
        kernel_initializer: How the kernel starts, as in any Keras layer.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> kc.Conv3DRouting(32, 8)(keras.Input((2, 2, 32, 8))).shape
    (None, 2, 2, 32, 8)
    """

    def __init__(
        self,
        num_types: int = 32,
        capsule_dim: int = 8,
        kernel_size: int = 3,
        iterations: int = 3,
        kernel_initializer: Any = "he_normal",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, autocast=False, **kwargs)
        check_counts(num_types=num_types, capsule_dim=capsule_dim)
        check_counts(kernel_size=kernel_size, iterations=iterations)
        self.num_types = num_types
        self.capsule_dim = capsule_dim
        self.kernel_size = kernel_size
        self.iterations = iterations

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) != 5 or None in input_shape[1:]:
            raise ValueError(
                "Conv3DRouting takes (batch, height, width, types, dim) of a known size. "
                f"Received shape: {input_shape}"
            )
        taps, parents = (self.kernel_size,) * 2, (self.num_types, self.capsule_dim)
        self.shapes = [tuple(input_shape[1:])]
        self.windows = ops.Windows(input_shape[1:3], taps, (1, 1), "same")
        shape = (*taps, input_shape[4], self.num_types * self.capsule_dim)
        self.kernel = self.add_kernel(shape, autocast=False)
        self.bias = self.add_weight(
            parents, keras.initializers.Constant(0.1), autocast=False, name="bias"
        )

    def call(self, inputs: Tensor) -> Tensor:
        check_built_for(self.name, self.shapes, [inputs])
        _, height, width, types, dim = inputs.shape
        taps, parents = self.windows.taps, (self.num_types, self.capsule_dim)
        maps = keras.ops.reshape(ops.at_least_float32(inputs), (-1, height, width, types * dim))
        patches = keras.ops.reshape(self.windows.gather(maps), (-1, taps, types, dim))
        patches = keras.ops.reshape(keras.ops.swapaxes(patches, 1, 2), (-1, types, taps * dim))
        kernel = keras.ops.tile(keras.ops.reshape(self.kernel, (1, -1, *parents)), (types, 1, 1, 1))
        votes = ops.Votes(patches, kernel, self.windows)
        routed = ops.conv3d_routing(votes, self.bias, self.iterations)
        return keras.ops.reshape(routed, (-1, height, width, *parents))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape[:3], self.num_types, self.capsule_dim

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_types": self.num_types,
            "capsule_dim": self.capsule_dim,
            "kernel_size": self.kernel_size,
            "iterations": self.iterations,
        }
