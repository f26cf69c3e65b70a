from typing import Any

from keras_capsules import ops
from keras_capsules._checks import check_capsules, check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import KernelLayer, register


@register
class HomogeneousCapsule(KernelLayer):
    """The class capsules of "No Routing Needed Between Capsules".

    A parent is the sum of the children, each multiplied element-wise by its own weights.
    `(batch, children, dim)` becomes `(batch, num_capsules, dim)`.

    Args:
        num_capsules: The number of parents.
        kernel_initializer: By default the authors' normal distribution, of deviation 0.05.
        kernel_regularizer: A Keras regularizer for the kernel.

    >>> kc.HomogeneousCapsule(10)(keras.Input((100, 160))).shape
    (None, 10, 160)
    """

    def __init__(
        self,
        num_capsules: int,
        kernel_initializer: Any = "random_normal",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(kernel_initializer, kernel_regularizer, **kwargs)
        check_counts(num_capsules=num_capsules)
        self.num_capsules = num_capsules

    def build(self, input_shape: Shape) -> None:
        check_capsules("HomogeneousCapsule", input_shape, known_count=True)
        _, count, dim = input_shape
        self.kernel = self.add_kernel((dim, count, self.num_capsules))

    def call(self, inputs: Tensor) -> Tensor:
        return ops.homogeneous_capsules(inputs, self.kernel)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.num_capsules, input_shape[2]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_capsules": self.num_capsules}
