from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_capsules, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register, wide_spec


@register
class SelfAttentionRouting(KernelLayer):
    """The one-pass routing of "Efficient-CapsNet", with its authors' weight layout.

    `(batch, children, any dim)` becomes `(batch, num_capsules, capsule_dim)`, in float32 or wider.

    Args:
        num_capsules: The number of parents.
        capsule_dim: The length of a parent.
        kernel_initializer: How the kernel starts, as in any Keras layer.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> layer, children = kc.SelfAttentionRouting(10), np.ones((1, 32, 8), "float32")
    >>> print(layer(children).shape)
    (1, 10, 16)
    >>> print(layer.votes(children).shape, layer.couplings(children).shape)
    (1, 32, 10, 16) (1, 32, 10)
    """

    def __init__(
        self,
        num_capsules: int,
        capsule_dim: int = 16,
        kernel_initializer: Any = "he_normal",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_capsules=num_capsules, capsule_dim=capsule_dim)
        self.num_capsules = num_capsules
        self.capsule_dim = capsule_dim

    def build(self, input_shape: Shape) -> None:
        check_capsules("SelfAttentionRouting", input_shape, known_count=True)
        _, count, child_dim = input_shape
        self.kernel = self.add_kernel((self.num_capsules, count, child_dim, self.capsule_dim))
        self.bias = self.add_weight((self.num_capsules, count, 1), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return ops.self_attention_routing(inputs, self.kernel, self.bias).parents

    def votes(self, children: Tensor) -> Tensor:
        """Compute each child's prediction of each parent.

        Args:
            children: The layer's input.

        Returns:
            The votes, `(batch, children, parents, dim)`.
        """
        return ops.votes(children, keras.ops.transpose(self.kernel, (2, 0, 3, 1)))

    def couplings(self, children: Tensor) -> Tensor:
        """Route the children, and tell how much each vote counted.

        Args:
            children: The layer's input.

        Returns:
            The weights of the votes, learned bias included, `(batch, children, parents)`.
        """
        return ops.self_attention_routing(children, self.kernel, self.bias).couplings

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.num_capsules, self.capsule_dim

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))

    def get_config(self) -> dict[str, Any]:
        sizes = {"num_capsules": self.num_capsules, "capsule_dim": self.capsule_dim}
        return super().get_config() | sizes
