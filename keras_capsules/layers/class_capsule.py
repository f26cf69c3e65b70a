import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_capsules import ops
from keras_capsules._checks import check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register
from keras_capsules.layers._routed import RoutedLayer, pose_shape
from keras_capsules.layers.routers import Router


@register
class ClassCapsule(RoutedLayer):
    """One capsule for each class, routed from all the children of a grid.

    It takes `[poses, activations]` as `ConvCapsule` does, and gives `(batch, num_capsules, dim)`
    and `(batch, num_capsules)`. The activations are the classes' scores.

    Args:
        num_capsules: The number of classes.
        routing: A router or its name, as in `ConvCapsule`.
        share_weights: The children of a type share their matrices, wherever they lie.
        coordinates: Tells the votes where their child lies: its row and column, counted from 1 and
            scaled to end at this value, are added to two of their components. These are the top of
            the last column of a pose matrix, or else the first two. 0 adds nothing.
        transform: How a pose becomes a vote, as in `ConvCapsule`.
        pose_dim: The parents' `dim` under `transform="vector"`. By default it is the children's.
        kernel_initializer: By default a normal distribution, whose spread suits the router.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> children = kc.PrimaryPoses(num_types=2)(np.ones((1, 3, 3, 8)))
    >>> layer = kc.ClassCapsule(5, routing="dynamic")
    >>> poses, activations = layer(children)
    >>> print(poses.shape, activations.shape)
    (1, 5, 16) (1, 5)
    >>> print(layer.votes(children).shape, layer.couplings(children).shape)
    (1, 18, 5, 16) (1, 18, 5)
    """

    def __init__(
        self,
        num_capsules: int,
        routing: str | Router = "em",
        share_weights: bool = True,
        coordinates: float = 0.1,
        transform: str | None = "matrix",
        pose_dim: int | None = None,
        kernel_initializer: Any = None,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            routing, transform, pose_dim, kernel_initializer, kernel_regularizer, **kwargs
        )
        check_counts(num_capsules=num_capsules)
        self.num_capsules = num_capsules
        self.share_weights = share_weights
        self.coordinates = coordinates

    def build(self, input_shape: Any) -> None:
        poses = pose_shape("ClassCapsule", input_shape)
        whole = ops.Windows(poses[1:3], poses[1:3], (1, 1), "valid")
        self.build_votes(poses, whole, self.num_capsules, self.share_weights)
        if self.coordinates:
            self.offsets = self._coordinate_offsets(poses)

    def votes(self, children: Sequence[Tensor]) -> Tensor:
        """Compute each child's prediction of each parent.

        Args:
            children: The layer's input.

        Returns:
            The votes, `(batch, children, parents, dim)`.
        """
        return keras.ops.transpose(self.votes_and_activations(children)[0].values, (0, 2, 1, 3))

    def couplings(self, children: Sequence[Tensor]) -> Tensor:
        """Route the children, and tell how each one shared itself among the parents.

        Args:
            children: The layer's input.

        Returns:
            The last iteration's couplings, `(batch, children, parents)`.
        """
        couplings = keras.ops.transpose(self.route(children).couplings, (0, 2, 1))
        return couplings * keras.ops.ones(self.num_capsules, couplings.dtype)

    def _coordinate_offsets(self, poses: Shape) -> np.ndarray:
        (height, width, types), dim = poses[1:4], self.pose_dim or poses[4]
        if dim < 2:
            raise ValueError("`coordinates` needs poses of at least 2 values. Set it to 0.")
        side = math.isqrt(dim) if self.transform == "matrix" else 1
        offsets = np.zeros((height, width, types, dim))
        offsets[..., side - 1] = np.arange(1, height + 1)[:, None, None] / height
        offsets[..., 2 * side - 1] = np.arange(1, width + 1)[:, None] / width
        return self.coordinates * offsets.reshape(-1, dim)

    def compute_output_shape(self, input_shape: Any) -> list[Shape]:
        activations = (input_shape[0][0], self.num_capsules)
        return [(*activations, self.pose_dim or input_shape[0][4]), activations]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_capsules": self.num_capsules,
            "share_weights": self.share_weights,
            "coordinates": self.coordinates,
        }
