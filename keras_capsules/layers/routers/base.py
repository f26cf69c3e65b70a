"""What a router is."""

from typing import Any

import keras

from keras_capsules._checks import check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.ops import Routed, Votes


class Router(keras.Layer):
    """Turns the votes in each window into parents. To write your own, override `route`.

    A router computes in float32 or wider. Each capsule layer makes a copy of the one it is given.

    Args:
        dtype: The type of the router's weights.

    >>> class MeanRouter(kc.Router):
    ...     def route(self, votes, activations, training=False):
    ...         weights = activations[:, None]  # the same for every parent
    ...         poses = votes.mean(weights)
    ...         couplings = votes.normalize(keras.ops.zeros_like(weights))
    ...         return kc.ops.Routed(poses, keras.ops.tanh(kc.ops.length(poses)), couplings)
    >>> children = [keras.ops.ones((1, 2, 2, 3, 16)), keras.ops.ones((1, 2, 2, 3))]
    >>> poses, activations = kc.ClassCapsule(5, routing=MeanRouter())(children)
    >>> print(poses.shape, activations.shape)
    (1, 5, 16) (1, 5)
    """

    gives_probabilities = False
    """Whether a window's activations sum to 1, so that they train with the cross-entropy."""

    def __init__(self, dtype: Any = "float32", **kwargs: Any) -> None:
        super().__init__(dtype=dtype, **kwargs)

    def build(self, shape: Shape) -> None:
        """Add the router's weights, if it has any, and build any Keras layers of its own.

        Args:
            shape: The sizes `(children, child dim, parents, dim)` of one window.
        """

    def route(self, votes: Votes, activations: Tensor, training: bool = False) -> Routed:
        """Decide how much each child gives to each parent, and so what the parents are.

        Args:
            votes: Each child's prediction of each parent, as an `ops.Votes`.
            activations: The children's activations, `(rows, children)`.
            training: Whether the model is training.

        Returns:
            The parents' poses and activations, and the couplings, as an `ops.Routed`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `route`.")

    def vote_size(self, children: int, choices: float) -> float:
        """How many times as large as its child a vote starts, unless an initializer is given.

        Args:
            children: How many each parent has.
            choices: How many parents each child has, over all positions.

        >>> kc.VariationalRouter().vote_size(children=72, choices=16)
        0.1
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
