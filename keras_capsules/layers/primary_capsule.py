import math
from collections.abc import Sequence
from typing import Any

import keras

from keras_capsules._checks import check_choice, check_counts, check_positive, per_axis
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register
from keras_capsules.ops.convolutions import window_geometry


@register
class PrimaryCapsule(KernelLayer):
    """A convolution over 1-D, 2-D or 3-D features, whose channels are cut into capsules.

    `(batch, *sizes, channels)` becomes `(batch, positions * num_types, capsule_dim)`, ordered by
    position and then type. Follow it with an activation such as `Squash`. A padding mask on a
    sequence is passed on: masked steps count as zeros, and a capsule is masked when its window
    is not one that the unpadded sequence would have.

    Args:
        num_types: The capsules at each position.
        capsule_dim: The length of a capsule.
        kernel_size: One size, or one for each axis.
        strides: One step, or one for each axis.
        padding: `"valid"` or `"same"`.
        scale: Multiplies the convolution before the bias is added. The code of "Dynamic Routing
            Between Capsules" uses `1 / num_types`.
        kernel_initializer: By default a normal distribution of deviation 0.1, or more for small
            kernels. Keras's usual one gives capsules too short for the activations to pass on.
        bias_initializer: How the bias starts.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> kc.PrimaryCapsule()(keras.Input((20, 20, 256))).shape
    (None, 1152, 8)
    """

    def __init__(
        self,
        num_types: int = 32,
        capsule_dim: int = 8,
        kernel_size: int | Sequence[int] = 9,
        strides: int | Sequence[int] = 2,
        padding: str = "valid",
        scale: float = 1.0,
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_types=num_types, capsule_dim=capsule_dim)
        check_choice("padding", padding, ("valid", "same"))
        check_positive(scale=scale)
        self.num_types = num_types
        self.capsule_dim = capsule_dim
        self.kernel_size = kernel_size
        self.strides = strides
        self.padding = padding
        self.scale = scale
        self.bias_initializer = keras.initializers.get(bias_initializer)

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) not in (3, 4, 5) or input_shape[-1] is None:
            raise ValueError(
                "PrimaryCapsule takes (batch, *sizes, channels) with one to three sizes. "
                f"Received shape: {input_shape}"
            )
        self.kernel_size, self.strides = self._window(len(input_shape) - 2)
        self.grid(input_shape)
        filters = self.num_types * self.capsule_dim
        shape = (*self.kernel_size, input_shape[-1], filters)
        spread = max(0.1, 2 / math.sqrt(math.prod(shape[:-1])))
        self.kernel = self.add_kernel(shape, keras.initializers.RandomNormal(stddev=spread))
        self.bias = self.add_weight((filters,), self.bias_initializer, name="bias")

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if inputs.shape[0] == 0:  # TensorFlow's convolution gives an empty batch the wrong shape
            return keras.ops.zeros(self.compute_output_shape(inputs.shape), self.compute_dtype)
        if mask is not None:
            inputs = keras.ops.where(mask[..., None], inputs, keras.ops.zeros_like(inputs))
        return self.to_capsules(
            keras.ops.conv(inputs, self.kernel, self.strides, self.padding, "channels_last")
        )

    def to_capsules(self, convolved: Tensor) -> Tensor:
        """Scale the convolution's output, add the bias and cut it into capsules.

        :meta private:
        """
        count = math.prod(keras.ops.shape(convolved)[1:-1]) * self.num_types
        return keras.ops.reshape(convolved * self.scale + self.bias, (-1, count, self.capsule_dim))

    def grid(self, input_shape: Shape) -> Shape:
        """The number of positions along each axis.

        :meta private:
        """
        axes = zip(input_shape[1:-1], *self._window(len(input_shape) - 2), strict=True)
        grid = tuple(
            None if size is None else window_geometry(size, kernel, stride, self.padding)[0]
            for size, kernel, stride in axes
        )
        if any(size is not None and size < 1 for size in grid):
            raise ValueError(
                f"The features must be at least as large as the kernel, {self.kernel_size}. "
                f"Received shape: {input_shape}"
            )
        return grid

    def _window(self, rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        kernel_size = per_axis("kernel_size", self.kernel_size, rank)
        return kernel_size, per_axis("strides", self.strides, rank)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None) -> Tensor | None:
        if mask is None:
            return None
        (kernel,), (stride,) = self._window(1)
        if self.padding == "same" and stride > 1:
            raise ValueError(
                "With 'same' padding and a stride above 1, the windows move as the padded length "
                "changes. Use 'valid' padding or a stride of 1 on masked sequences."
            )
        if self.padding == "valid":
            gaps = keras.ops.cast(keras.ops.logical_not(mask), "float32")[..., None]
            mask = keras.ops.max_pool(gaps, kernel, stride, "valid", "channels_last")[..., 0] < 1
        return keras.ops.repeat(mask, self.num_types, axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        grid = self.grid(input_shape)
        count = None if None in grid else math.prod(grid) * self.num_types
        return input_shape[0], count, self.capsule_dim

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_types": self.num_types,
            "capsule_dim": self.capsule_dim,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "padding": self.padding,
            "scale": self.scale,
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
        }
