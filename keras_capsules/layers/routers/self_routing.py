from keras_capsules import ops
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register
from keras_capsules.layers.routers.base import Router


@register
class SelfRouter(Router):
    """`routing="self"`, from "Self-Routing Capsule Networks". Nothing iterates.

    Each child of a window has its own dense layer, which shares it among that window's parents.

    >>> children = [keras.ops.ones((1, 2, 2, 1, 16)), keras.ops.ones((1, 2, 2, 1))]
    >>> _, activations = kc.ClassCapsule(4, routing=kc.SelfRouter())(children)
    >>> print(np.round(activations, 2))  # they sum to 1, and start equal
    [[0.25 0.25 0.25 0.25]]
    """

    gives_probabilities = True

    def build(self, shape: Shape) -> None:
        children, child_dim, parents, _ = shape
        self.kernel = self.add_weight((children, child_dim, parents), "zeros", name="kernel")
        self.bias = self.add_weight((children, parents), "zeros", name="bias")

    def route(self, votes: ops.Votes, activations: Tensor, training: bool = False) -> ops.Routed:
        return ops.self_routing(votes, activations, self.kernel, self.bias)
