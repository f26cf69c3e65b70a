from collections.abc import Sequence
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_choice, check_counts, per_axis
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, batch_norm, register, wide_spec


@register
class PrimaryPoses(KernelLayer):
    """A convolution that turns feature maps into capsules with a pose and an activation each.

    `(batch, height, width, channels)` becomes `[poses, activations]`, in float32 or wider:
    `(batch, rows, columns, num_types, pose_dim)`, and the same without `pose_dim`. The activations
    come from a sigmoid.

    Args:
        num_types: The capsules at each position.
        pose_dim: The values in a pose. 16 makes a 4x4 matrix, row by row.
        kernel_size: One size, or the height and the width.
        strides: One step, or one for each axis.
        padding: `"valid"` or `"same"`.
        normalization: Batch normalisation for each `"type"` or each `"channel"`, or `None`.
        activation_offset: A constant that is added before the sigmoid.
        kernel_initializer: How the poses' kernel starts.
        activation_initializer: How the activations' kernel starts.
        kernel_regularizer: A Keras regularizer for both kernels.

    >>> [each.shape for each in kc.PrimaryPoses(8)(keras.Input((14, 14, 64)))]
    [(None, 14, 14, 8, 16), (None, 14, 14, 8)]
    """

    def __init__(
        self,
        num_types: int = 8,
        pose_dim: int = 16,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        padding: str = "valid",
        normalization: str | None = None,
        activation_offset: float = 0.0,
        kernel_initializer: Any = "he_uniform",
        activation_initializer: Any = "he_uniform",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_types=num_types, pose_dim=pose_dim)
        check_choice("padding", padding, ("valid", "same"))
        check_choice("normalization", normalization, ("type", "channel", None))
        self.num_types = num_types
        self.pose_dim = pose_dim
        self.kernel_size = per_axis("kernel_size", kernel_size, 2)
        self.strides = per_axis("strides", strides, 2)
        self.padding = padding
        self.normalization = normalization
        self.activation_offset = activation_offset
        self.activation_initializer = keras.initializers.get(activation_initializer)

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) != 4 or None in input_shape[1:]:
            raise ValueError(
                "PrimaryPoses takes (batch, height, width, channels) of a known size. "
                f"Received shape: {input_shape}"
            )
        self.grid(input_shape)
        taps, types, dim = (*self.kernel_size, input_shape[-1]), self.num_types, self.pose_dim
        self.pose_kernel = self.add_kernel((*taps, types * dim))
        self.activation_kernel = self.add_weight(
            (*taps, types),
            self.activation_initializer,
            regularizer=self.kernel_regularizer,
            name="activation_kernel",
        )
        if self.normalization:
            groups = (types, dim) if self.normalization == "type" else (types * dim,)
            shared = {"dtype": self.dtype, "trainable": self.trainable}
            self.pose_norm = batch_norm((None, *groups), "pose_norm", axis=1, **shared)
            self.activation_norm = batch_norm((None, types), "activation_norm", **shared)

    @property
    def kernel(self) -> Tensor:
        """Both kernels, for one convolution.

        :meta private:
        """
        return keras.ops.concatenate([self.pose_kernel, self.activation_kernel], axis=-1)

    def call(self, inputs: Tensor, training: bool = False) -> list[Tensor]:
        if inputs.shape[0] == 0:  # TensorFlow's convolution gives an empty batch the wrong shape
            return [keras.ops.zeros(shape) for shape in self.compute_output_shape(inputs.shape)]
        convolved = keras.ops.conv(inputs, self.kernel, self.strides, self.padding, "channels_last")
        return self.to_capsules(convolved, training)

    def to_capsules(self, convolved: Tensor, training: bool = False) -> list[Tensor]:
        """Cut the convolution's output into poses and activations.

        :meta private:
        """
        shape, types = (-1, *convolved.shape[1:3], self.num_types), self.num_types
        rows = keras.ops.reshape(ops.at_least_float32(convolved), (-1, convolved.shape[-1]))
        poses, logits = keras.ops.split(rows, [types * self.pose_dim], axis=1)
        if self.normalization == "type":
            poses = keras.ops.reshape(poses, (-1, types, self.pose_dim))
        if self.normalization:
            poses = self.pose_norm(poses, training=training)
            logits = self.activation_norm(logits, training=training)
        activations = keras.ops.sigmoid(logits + self.activation_offset)
        return [
            keras.ops.reshape(poses, (*shape, self.pose_dim)),
            keras.ops.reshape(activations, shape),
        ]

    def grid(self, input_shape: Shape) -> Shape:
        """The rows and columns of the capsules.

        :meta private:
        """
        return ops.Windows(input_shape[1:3], self.kernel_size, self.strides, self.padding).grid

    def compute_output_shape(self, input_shape: Shape) -> list[Shape]:
        activations = (input_shape[0], *self.grid(input_shape), self.num_types)
        return [(*activations, self.pose_dim), activations]

    def compute_output_spec(self, inputs: Any, training: bool = False) -> list[keras.KerasTensor]:
        return [wide_spec(self, shape) for shape in self.compute_output_shape(inputs.shape)]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_types": self.num_types,
            "pose_dim": self.pose_dim,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "padding": self.padding,
            "normalization": self.normalization,
            "activation_offset": self.activation_offset,
            "activation_initializer": keras.initializers.serialize(self.activation_initializer),
        }
