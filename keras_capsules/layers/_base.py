"""What the capsule layers have in common."""

from typing import Any

import keras

from keras_capsules._types import Shape

register = keras.saving.register_keras_serializable(package="keras_capsules")


def batch_norm(shape: Shape, name: str, **options: Any) -> keras.layers.BatchNormalization:
    """One that is built, with PyTorch's constants, for layers whose authors used those."""
    layer = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=name, **options)
    layer.build(shape)
    return layer


class KernelLayer(keras.layers.Layer):
    """A layer with one kernel, which takes Keras's usual arguments for it."""

    def __init__(self, kernel_initializer: Any, kernel_regularizer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def add_kernel(
        self, shape: Shape, fallback_initializer: Any = None, **more: Any
    ) -> keras.Variable:
        return self.add_weight(
            name="kernel",
            shape=shape,
            initializer=self.kernel_initializer or fallback_initializer,
            regularizer=self.kernel_regularizer,
            **more,
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }


class Float32Layer(keras.layers.Layer):
    """A layer that keeps its input's shape and mask, and returns float32 or wider."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.supports_masking = True

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return wide_spec(self, self.compute_output_shape(inputs.shape))


def wide_spec(layer: keras.layers.Layer, shape: Shape) -> keras.KerasTensor:
    """The symbolic output of a layer that returns float32 or wider under any policy."""
    return keras.KerasTensor(shape, "float64" if layer.compute_dtype == "float64" else "float32")
