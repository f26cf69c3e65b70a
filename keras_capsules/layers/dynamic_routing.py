import math
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_capsules, check_choice, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register, wide_spec
from keras_capsules.layers.squash import Squash


@register
class DynamicRouting(KernelLayer):
    """Routing by agreement, from "Dynamic Routing Between Capsules".

    `(batch, children, any dim)` becomes `(batch, num_capsules, capsule_dim)`, in float32 or
    wider. The votes are never formed, and gradients flow through every iteration. Children that
    a `mask` marks `False` take no part.

    Args:
        num_capsules: The number of parents.
        capsule_dim: The length of a parent.
        iterations: How many times the parents are computed.
        leaky: Lets a child send part of itself to no parent.
        use_bias: Adds a learned vector to each parent before the activation.
        share_weights: Uses one matrix for each parent instead of one for each pair, so that the
            number of children may vary.
        activation: `"squash"`, or a layer or function from capsules to capsules.
        kernel_initializer: By default, a normal distribution whose spread keeps stacked layers from
            squashing their capsules to nothing.
        bias_initializer: How the bias starts.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> layer, children = kc.DynamicRouting(10, 16), np.ones((1, 32, 8), "float32")
    >>> print(layer(children).shape)
    (1, 10, 16)
    >>> print(layer.votes(children).shape, layer.couplings(children).shape)
    (1, 32, 10, 16) (1, 32, 10)
    """

    def __init__(
        self,
        num_capsules: int,
        capsule_dim: int = 16,
        iterations: int = 3,
        leaky: bool = False,
        use_bias: bool = False,
        share_weights: bool = False,
        activation: Any = "squash",
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_capsules=num_capsules, capsule_dim=capsule_dim, iterations=iterations)
        if isinstance(activation, dict):
            activation = keras.saving.deserialize_keras_object(activation)
        if not callable(activation):
            check_choice("activation", activation, ["squash"])
            activation = Squash(name="squash")
        self.num_capsules = num_capsules
        self.capsule_dim = capsule_dim
        self.iterations = iterations
        self.leaky = leaky
        self.use_bias = use_bias
        self.share_weights = share_weights
        self.activation = activation
        self.bias_initializer = keras.initializers.get(bias_initializer)

    def build(self, input_shape: Shape) -> None:
        check_capsules("DynamicRouting", input_shape, known_count=not self.share_weights)
        _, count, child_dim = input_shape
        parents = (self.num_capsules, self.capsule_dim)
        shape: Shape = (child_dim, *parents)
        if self.share_weights:
            spread = 2 / math.sqrt(child_dim)
        else:
            # A parent starts about as long as a child. With very many parents that would take
            # votes so long that the routing saturates, so their number counts only up to a point.
            shape = (*shape, count)
            spread = min(self.num_capsules, 24) / math.sqrt(count * self.capsule_dim)
        self.kernel = self.add_kernel(shape, keras.initializers.RandomNormal(stddev=spread))
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(parents, self.bias_initializer, name="bias")
        if isinstance(self.activation, keras.layers.Layer):
            self.activation(keras.KerasTensor((None, *parents)))

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return ops.at_least_float32(self._route(inputs, mask).parents)

    def votes(self, children: Tensor) -> Tensor:
        """Compute each child's prediction of each parent.

        Args:
            children: The layer's input.

        Returns:
            The votes, `(batch, children, parents, dim)`.
        """
        return ops.votes(*self._operands(children))

    def couplings(self, children: Tensor, mask: Tensor | None = None) -> Tensor:
        """Route the children, and tell how each one shared itself among the parents.

        Args:
            children: The layer's input.
            mask: Which children take part, `(batch, children)`. The others' couplings are zero.

        Returns:
            The last iteration's couplings, `(batch, children, parents)`.
        """
        return _without_masked(self._route(children, mask).couplings, mask)

    def _operands(self, children: Tensor) -> tuple[Tensor, Tensor]:
        children = keras.ops.cast(keras.ops.convert_to_tensor(children), self.compute_dtype)
        if not self.built:
            self.build(tuple(children.shape))
        return children, keras.ops.cast(self.kernel, self.compute_dtype)

    def _route(self, children: Tensor, mask: Tensor | None) -> ops.Routing:
        children, kernel = self._operands(children)
        bias = None if self.bias is None else keras.ops.cast(self.bias, self.compute_dtype)
        children = _without_masked(children, mask)
        return ops.dynamic_routing(
            children, kernel, bias, self.iterations, self.leaky, self.activation
        )

    def compute_mask(self, inputs: Tensor, mask: Tensor | None) -> None:
        return None

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.num_capsules, self.capsule_dim

    def compute_output_spec(self, inputs: keras.KerasTensor, mask: Any = None) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_capsules": self.num_capsules,
            "capsule_dim": self.capsule_dim,
            "iterations": self.iterations,
            "leaky": self.leaky,
            "use_bias": self.use_bias,
            "share_weights": self.share_weights,
            "activation": keras.saving.serialize_keras_object(self.activation),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
        }


def _without_masked(values: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return values
    keep = keras.ops.expand_dims(keras.ops.cast(mask, "bool"), -1)
    return keras.ops.where(keep, values, keras.ops.zeros_like(values))
