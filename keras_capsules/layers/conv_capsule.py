from collections.abc import Sequence
from typing import Any

from keras_capsules import ops
from keras_capsules._checks import check_choice, check_counts, per_axis
from keras_capsules._types import Shape
from keras_capsules.layers._base import register
from keras_capsules.layers._routed import RoutedLayer, pose_shape
from keras_capsules.layers.routers import Router


@register
class ConvCapsule(RoutedLayer):
    """Capsules on a grid, each routed from the children in its window.

    It takes and gives `[poses, activations]`: `(batch, height, width, types, dim)`, and the same
    without `dim`. All windows share the matrices that turn poses into votes.

    Args:
        num_types: The parents at each position.
        kernel_size: A window's side, or its height and width.
        strides: The step between windows.
        routing: `"em"`, `"variational"`, `"self"`, `"dynamic"`, the controls `"uniform"` and
            `"random"`, or a `Router`.
        padding: `"valid"`, or `"same"`, which adds a border of inactive children.
        transform: How a pose becomes a vote. `"matrix"` reads it as a square matrix and multiplies
            it by another, `"vector"` multiplies it as a vector, and `None` leaves it as it is.
        pose_dim: The parents' `dim` under `"vector"`. By default it is the children's.
        kernel_initializer: By default a normal distribution, whose spread suits the router.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> children = [keras.Input((14, 14, 8, 16)), keras.Input((14, 14, 8))]
    >>> [each.shape for each in kc.ConvCapsule(16, 3, 2)(children)]
    [(None, 6, 6, 16, 16), (None, 6, 6, 16)]
    """

    def __init__(
        self,
        num_types: int = 16,
        kernel_size: int | Sequence[int] = 3,
        strides: int | Sequence[int] = 1,
        routing: str | Router = "em",
        padding: str = "valid",
        transform: str | None = "matrix",
        pose_dim: int | None = None,
        kernel_initializer: Any = None,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            routing, transform, pose_dim, kernel_initializer, kernel_regularizer, **kwargs
        )
        check_counts(num_types=num_types)
        check_choice("padding", padding, ("valid", "same"))
        self.num_types = num_types
        self.kernel_size = per_axis("kernel_size", kernel_size, 2)
        self.strides = per_axis("strides", strides, 2)
        self.padding = padding

    def build(self, input_shape: Any) -> None:
        poses = pose_shape("ConvCapsule", input_shape)
        self.build_votes(poses, self._windows(poses), self.num_types, shared=False)

    def _windows(self, poses: Shape) -> ops.Windows:
        return ops.Windows(poses[1:3], self.kernel_size, self.strides, self.padding)

    def compute_output_shape(self, input_shape: Any) -> list[Shape]:
        poses = input_shape[0]
        activations = (poses[0], *self._windows(poses).grid, self.num_types)
        return [(*activations, self.pose_dim or poses[4]), activations]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_types": self.num_types,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "padding": self.padding,
        }
