from collections.abc import Collection, Sequence
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_capsules, check_choice, check_positive
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register, wide_spec
from keras_capsules.ops.entropy import MOMENTS, TERMS, check_terms


@register
class EntropyVoting(keras.layers.Layer):
    """Scores each parent by entropy and by agreement with the children.

    This is Eq. 8 and 9 of "Entropy Voting Between Capsules". It takes the list
    `[children, parents]`, of the shapes `(batch, children, dim)` and `(batch, parents, any dim)`
    and with positive values. It returns `(batch, parents)` in float32 or wider, and has no weights.

    Args:
        terms: Which of `"child_entropy"`, `"parent_entropy"` and `"divergence"` make up the score
            (Table 3).
        moments: `"lognormal"` for the method of moments, or `"printed"` for Eq. 10 as printed.
        activation: Applied to the scores. `None` gives the raw ones.
        epsilon: Added to each variance. It bounds the scores.

    >>> kc.EntropyVoting()([keras.Input((1152, 8)), keras.Input((10, 16))]).shape
    (None, 10)
    """

    def __init__(
        self,
        terms: Collection[str] = TERMS,
        moments: str = "lognormal",
        activation: Any = "softmax",
        epsilon: float = 1e-4,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        check_terms(terms)
        check_choice("moments", moments, MOMENTS)
        check_positive(epsilon=epsilon)
        self.terms = tuple(terms)
        self.moments = moments
        self.activation = keras.activations.get(activation)
        self.epsilon = epsilon

    def build(self, input_shape: Sequence[Shape]) -> None:
        if len(input_shape) != 2 or not isinstance(input_shape[0], Sequence):
            raise ValueError(
                f"EntropyVoting takes a list, [children, parents]. Received shape: {input_shape}"
            )
        for shape in input_shape:
            check_capsules("EntropyVoting", shape)

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        children, parents = inputs
        scores = ops.entropy_voting(children, parents, self.terms, self.epsilon, self.moments)
        return self.activation(scores)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[1][:2]

    def compute_output_spec(self, inputs: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape([each.shape for each in inputs]))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "terms": self.terms,
            "moments": self.moments,
            "activation": keras.activations.serialize(self.activation),
            "epsilon": self.epsilon,
        }
