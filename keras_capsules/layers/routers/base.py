"""What a router is."""

from typing import Any

import keras

from keras_capsules._checks import check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.ops import Routed, Votes


class Router(keras.Layer):
    """Turns the votes in each window into parents. To write your own, override `route`.

    A router computes in float32 or wider. Each capsule layer makes a copy of the one it is given.
    """

    gives_probabilities = False
    """Whether a window's activations sum to 1, so that they train with the cross-entropy."""

    def __init__(self, dtype: Any = "float32", **kwargs: Any) -> None:
        super().__init__(dtype=dtype, **kwargs)

    def build(self, shape: Shape) -> None:
        """Add any weights. `shape` is `(children, child dim, parents, dim)`."""

    def route(self, votes: Votes, activations: Tensor, training: bool = False) -> Routed:
        """The parents of children that have these `activations`, `(rows, children)`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `route`.")

    def vote_size(self, children: int, choices: float) -> float:
        """How many times as large as its child a vote starts, unless an initializer is given.

        Args:
            children: How many each parent has.
            choices: How many parents each child has, over all positions.
        """
        return 1.0

    def add_weight(self, *args: Any, **kwargs: Any) -> keras.Variable:
        return super().add_weight(*args, **{"autocast": False} | kwargs)


class IterativeRouter(Router):
    """A router that computes its parents `iterations` times."""

    def __init__(self, iterations: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_counts(iterations=iterations)
        self.iterations = iterations

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"iterations": self.iterations}
