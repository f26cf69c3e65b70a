from collections.abc import Sequence
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_counts, per_axis
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register, wide_spec
from keras_capsules.ops.convolutions import window_geometry


@register
class DepthwiseCapsule(KernelLayer):
    """The child capsules of "Entropy Voting Between Capsules".

    A valid depthwise convolution turns each window of each feature map into one capsule.
    `(batch, height, width, maps)` becomes `(batch, rows * columns * maps, capsule_dim)`, in
    float32 or wider. The weights have the layout of `keras.layers.DepthwiseConv2D`.

    Args:
        capsule_dim: The length of a capsule, which is the depth multiplier.
        kernel_size: The window's side, or its height and width.
        strides: The step between windows.
        activation: An element-wise function. Entropy voting needs positive capsules.
        kernel_initializer: How the kernel starts, as in any Keras layer.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> kc.DepthwiseCapsule()(keras.Input((8, 8, 128))).shape
    (None, 1152, 8)
    """

    def __init__(
        self,
        capsule_dim: int = 8,
        kernel_size: int | Sequence[int] = 4,
        strides: int | Sequence[int] = 2,
        activation: Any = "softplus",
        kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(capsule_dim=capsule_dim)
        self.capsule_dim = capsule_dim
        self.kernel_size = per_axis("kernel_size", kernel_size, 2)
        self.strides = per_axis("strides", strides, 2)
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: Shape) -> None:
        self.grid(input_shape)
        maps = input_shape[-1]
        self.kernel = self.add_kernel((*self.kernel_size, maps, self.capsule_dim))
        self.bias = self.add_weight((maps * self.capsule_dim,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return ops.depthwise_capsules(inputs, self.kernel, self.bias, self.strides, self.activation)

    def grid(self, input_shape: Shape) -> Shape:
        """The rows and columns of positions.

        :meta private:
        """
        if len(input_shape) != 4 or None in input_shape[1:]:
            raise ValueError(
                "DepthwiseCapsule takes (batch, height, width, maps), with all but the batch "
                f"size known. Received shape: {input_shape}"
            )
        sizes = input_shape[1:3]
        rows, columns = (
            window_geometry(*axis, "valid")[0]
            for axis in zip(sizes, self.kernel_size, self.strides, strict=True)
        )
        if min(rows, columns) < 1:
            raise ValueError(
                f"The feature maps must be at least as large as the kernel, {self.kernel_size}. "
                f"Received shape: {input_shape}"
            )
        return rows, columns

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        rows, columns = self.grid(input_shape)
        return input_shape[0], rows * columns * input_shape[3], self.capsule_dim

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "capsule_dim": self.capsule_dim,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "activation": keras.activations.serialize(self.activation),
        }
