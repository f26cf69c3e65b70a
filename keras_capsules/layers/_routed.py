"""What `ConvCapsule` and `ClassCapsule` share: from a grid of capsules to votes, and to parents."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_capsules import ops
from keras_capsules._checks import check_built_for, check_choice, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, wide_spec
from keras_capsules.layers.routers import Router, new_router

TRANSFORMS = ("matrix", "vector", None)


class RoutedLayer(KernelLayer):
    """Routes `[poses, activations]` in each of its windows, in float32 or wider."""

    offsets: np.ndarray | None = None
    """What is added to each child's votes."""

    def __init__(
        self,
        routing: str | Router,
        transform: str | None,
        pose_dim: int | None,
        kernel_initializer: Any,
        kernel_regularizer: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, autocast=False, **kwargs)
        check_choice("transform", transform, TRANSFORMS)
        if pose_dim is not None:
            check_counts(pose_dim=pose_dim)
            if transform != "vector":
                raise ValueError('Only `transform="vector"` can change the `pose_dim`.')
        self.router = new_router(routing)
        self.transform = transform
        self.pose_dim = pose_dim

    def build_votes(self, poses: Shape, windows: ops.Windows, parents: int, shared: bool) -> None:
        """Add the matrices and the router's weights. With `shared`, a type has one at all taps."""
        types, child_dim = poses[3:]
        self.windows, self.children, dim = windows, windows.taps * types, self.pose_dim or child_dim
        self.pair_shape = (self.children, child_dim, parents, dim)
        self.shapes = [poses[1:], poses[1:4]]
        self.router.build(self.pair_shape)
        if not self.trainable:
            self.router.trainable = False
        for each in self.router._flatten_layers(include_self=False):
            if not each.built:
                raise ValueError(f"The router must build its layer {each.name} in its own `build`.")
        if self.transform is None:
            return
        sides = (child_dim, dim) if self.transform == "vector" else (math.isqrt(dim),) * 2
        if self.transform == "matrix" and math.prod(sides) != dim:
            raise ValueError(
                f"A pose matrix needs a square number of values. Received: {dim}. "
                'Use `transform="vector"` for other lengths.'
            )
        size = self.router.vote_size(self.children, parents * windows.overlap)
        self.kernel = self.add_kernel(
            (types if shared else self.children, parents, *sides),
            keras.initializers.RandomNormal(stddev=size / math.sqrt(sides[0])),
            autocast=False,
        )

    def route(self, inputs: Sequence[Tensor], training: bool = False) -> ops.Routed:
        """The router's result, with a row for each window of each image."""
        routed = self.router.route(*self.votes_and_activations(inputs), training=bool(training))
        wanted, given = self.pair_shape[2:], (routed[0].shape[1:], routed[1].shape[1:])
        if tuple(map(tuple, given)) != (wanted, wanted[:1]):
            raise ValueError(
                f"The router must give each row poses of shape {wanted} and activations of shape "
                f"{wanted[:1]}. Received: {given[0]} and {given[1]}"
            )
        return ops.Routed(*routed)

    def call(self, inputs: Sequence[Tensor], training: bool = False) -> list[Tensor]:
        # Reshaping also drops the logits that Keras pins to a sigmoid, and would take a loss on.
        shapes = self.compute_output_shape([(-1, *self.shapes[0])])
        outputs = self.route(inputs, training)[:2]
        return [keras.ops.reshape(*each) for each in zip(outputs, shapes, strict=True)]

    def votes_and_activations(self, inputs: Sequence[Tensor]) -> tuple[ops.Votes, Tensor]:
        """What the router is given."""
        wide = "float64" if self.compute_dtype == "float64" else "float32"
        poses, activations = (keras.ops.cast(keras.ops.convert_to_tensor(x), wide) for x in inputs)
        check_built_for(self.name, self.shapes, [poses, activations])
        _, height, width, types, dim = poses.shape
        poses = self.windows.gather(keras.ops.reshape(poses, (-1, height, width, types * dim)))
        poses = keras.ops.reshape(poses, (-1, self.children, dim))
        offsets = None if self.offsets is None else keras.ops.cast(self.offsets, poses.dtype)
        votes = ops.Votes(poses, self._matrices(poses.dtype), self.windows, offsets)
        return votes, keras.ops.reshape(self.windows.gather(activations), (-1, self.children))

    def _matrices(self, dtype: str) -> Tensor:
        """Each transform as what it does to a flat pose, `(children, child dim, parents, dim)`."""
        _, child_dim, parents, dim = self.pair_shape
        if self.transform is None:
            kernel = keras.ops.tile(keras.ops.eye(dim, dtype=dtype)[None, None], (1, parents, 1, 1))
        else:
            kernel = keras.ops.cast(self.kernel, dtype)
        if self.transform == "matrix":  # each row of the pose is multiplied by the same matrix
            side = kernel.shape[-1]
            flat = np.einsum("ps,qa,rb->abpqsr", *[np.eye(side)] * 3).reshape(dim, dim * dim)
            kernel = keras.ops.matmul(
                keras.ops.reshape(kernel, (-1, dim)), keras.ops.cast(flat, dtype)
            )
        kernel = keras.ops.reshape(kernel, (-1, parents, child_dim, dim))
        kernel = keras.ops.transpose(kernel, (0, 2, 1, 3))
        return keras.ops.tile(kernel, (self.children // kernel.shape[0], 1, 1, 1))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> list[keras.KerasTensor]:
        check_built_for(self.name, self.shapes, inputs)
        shapes = self.compute_output_shape([each.shape for each in inputs])
        return [wide_spec(self, shape) for shape in shapes]

    def get_config(self) -> dict[str, Any]:
        router = keras.saving.serialize_keras_object(self.router)
        router.pop("build_config", None)  # its sizes follow this layer's, which a copy may change
        return super().get_config() | {
            "routing": router,
            "transform": self.transform,
            "pose_dim": self.pose_dim,
        }


def pose_shape(owner: str, shapes: Any) -> Shape:
    """The shape of the poses, if the shapes are those of `[poses, activations]` on a known grid."""
    pair = len(shapes) == 2 and all(isinstance(each, tuple | list) for each in shapes)
    poses, activations = map(tuple, shapes) if pair else ((), ())
    if len(poses) != 5 or None in poses[1:] or poses[1:4] != activations[1:]:
        raise ValueError(
            f"{owner} takes [poses, activations], of the known shapes (batch, height, width, "
            f"types, dim) and (batch, height, width, types). Received: {shapes}"
        )
    return poses
