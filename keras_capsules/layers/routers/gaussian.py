"""The routers that fit a Gaussian to each parent's votes."""

from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_positive
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import batch_norm, register
from keras_capsules.layers.routers.base import IterativeRouter


class _GaussianRouter(IterativeRouter):
    def build(self, shape: Shape) -> None:
        self.beta_a = self.add_weight(shape[2:3], "zeros", name="beta_a")
        self.beta_u = self.add_weight(shape[2:3], "zeros", name="beta_u")


@register
class EMRouter(_GaussianRouter):
    """`routing="em"`, from "Matrix capsules with EM routing". Tight votes make a parent active.

    Args:
        iterations: How many times the parents are computed.
        sharpness: The inverse temperature that the activations' sigmoid rises towards.

    >>> layer = kc.ConvCapsule(4, routing=kc.EMRouter(iterations=2, sharpness=0.04))
    >>> [each.shape for each in layer([keras.Input((5, 5, 8, 16)), keras.Input((5, 5, 8))])]
    [(None, 3, 3, 4, 16), (None, 3, 3, 4)]
    """

    def __init__(self, iterations: int = 3, sharpness: float = 0.01, **kwargs: Any) -> None:
        super().__init__(iterations, **kwargs)
        check_positive(sharpness=sharpness)
        self.sharpness = sharpness

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        betas = self.beta_a, self.beta_u
        return ops.em_routing(votes, activations, *betas, self.iterations, self.sharpness)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sharpness": self.sharpness}


@register
class VariationalRouter(_GaussianRouter):
    """`routing="variational"`, from "Capsule Routing via Variational Bayes".

    The poses and the activations' logits are normalised over the batch, for each type.

    Args:
        iterations: How many times the parents are computed.

    >>> layer = kc.ClassCapsule(5, routing=kc.VariationalRouter(iterations=2))
    >>> [each.shape for each in layer([keras.Input((3, 3, 8, 16)), keras.Input((3, 3, 8))])]
    [(None, 5, 16), (None, 5)]
    """

    def build(self, shape: Shape) -> None:
        super().build(shape)
        plain = {"axis": 1, "center": False, "scale": False, "dtype": self.dtype_policy}
        self.pose_norm = batch_norm((None, *shape[2:]), "pose_norm", **plain)
        self.activation_norm = batch_norm((None, shape[2]), "activation_norm", **plain)

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        poses, logits, couplings = ops.variational_routing(
            votes, activations, self.beta_a, self.beta_u, self.iterations
        )
        logits = self.activation_norm(logits, training=training)
        poses = self.pose_norm(poses, training=training)
        return ops.Routed(poses, keras.ops.sigmoid(logits), couplings)

    def vote_size(self, children: int, choices: float) -> float:
        return 0.1  # well inside the prior, whose scale is 1
