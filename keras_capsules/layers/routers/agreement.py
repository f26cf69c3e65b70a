"""Dynamic routing, and two controls that differ from it in their couplings alone."""

import math
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register
from keras_capsules.layers.routers.base import IterativeRouter, Router


class _SquashingRouter(Router):
    def vote_size(self, children: int, choices: float) -> float:
        return 1.5 * choices / math.sqrt(children)  # so that stacked layers do not fade to nothing


@register
class DynamicRouter(IterativeRouter, _SquashingRouter):
    """`routing="dynamic"`, from "Dynamic Routing Between Capsules".

    Votes are weighted by their child's activation. A parent's squashed sum gives its activation
    as its length, and its pose as its direction.

    Args:
        iterations: How many times the parents are computed.

    >>> kc.ConvCapsule(routing=kc.DynamicRouter(iterations=2)).router.iterations
    2
    """

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        return ops.agreement_routing(votes, activations, self.iterations)


@register
class UniformRouter(_SquashingRouter):
    """`routing="uniform"`, a control: each child gives all of its parents the same share.

    >>> children = [keras.ops.ones((1, 1, 1, 1, 16)), keras.ops.ones((1, 1, 1, 1))]
    >>> layer = kc.ClassCapsule(4, routing=kc.UniformRouter())
    >>> _ = layer(children)
    >>> print(np.round(layer.couplings(children), 2))
    [[[0.25 0.25 0.25 0.25]]]
    """

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        return ops.agreement_routing(votes, activations, 1)


@register
class RandomRouter(_SquashingRouter):
    """`routing="random"`, a control: the couplings' logits are drawn from a standard normal.

    In training they are drawn anew for each window of each image. Otherwise one stored draw
    serves all images, so that predictions repeat.

    Args:
        seed: Fixes the draws.

    >>> children = [keras.ops.ones((1, 2, 2, 1, 16)), keras.ops.ones((1, 2, 2, 1))]
    >>> layer = kc.ClassCapsule(4, routing=kc.RandomRouter(seed=1))
    >>> np.allclose(layer(children)[1], layer(children)[1])
    True
    """

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def build(self, shape: Shape) -> None:
        normal = keras.initializers.RandomNormal(stddev=1.0, seed=self.seed)
        self.draw = self.add_weight((shape[2], shape[0]), normal, trainable=False, name="draw")

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        logits = self.draw
        if training:
            shape = (keras.ops.shape(activations)[0], *self.draw.shape)
            logits = keras.random.normal(shape, dtype=self.draw.dtype, seed=self.seed_generator)
        return ops.agreement_routing(votes, activations, 1, logits)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"seed": self.seed}
