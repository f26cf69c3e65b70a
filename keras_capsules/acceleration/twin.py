"""A faster model on the same variables."""

import functools
from typing import Any

import keras

from keras_capsules._graphs import replay
from keras_capsules._types import Tensor
from keras_capsules.acceleration.compiling import can_compile, compiled_call
from keras_capsules.acceleration.planning import Engine, Form
from keras_capsules.acceleration.wrappers import (
    USUAL_BATCH,
    FastConvolution,
    FusedBatchNormalization,
    Selection,
    Wrapper,
)
from keras_capsules.hardware import gpu_names, has_bfloat16, has_onednn
from keras_capsules.layers._base import register


@register
class _Widen(keras.Layer):
    """Hands a wrapper's output on as float32, which Keras's autocasting does."""

    def call(self, inputs: Tensor) -> Tensor:
        return inputs


def accelerate(model: keras.Model, bfloat16: bool = True) -> keras.Model:
    """A twin of a Functional model that runs faster on this CPU.

    The twin shares the model's variables, so training either trains both. Compile and fit the
    twin; save and export the model. Layers that it does not know run unchanged. On a GPU, where
    speed comes from XLA and Keras's precision policies, the model itself is returned.

    Args:
        model: A Functional model, or a Sequential one that starts with `keras.Input`.
        bfloat16: Lets convolutions round to bfloat16, if the processor has it. With `False` the
            twin's predictions differ from the model's by float32 rounding alone.

    Returns:
        A model with the same inputs, outputs and variables.

    >>> model = kc.create_model("entropy_capsnet", (28, 28, 1), 10)
    >>> twin = kc.accelerate(model)
    >>> twin.output_shape, twin.weights[0] is model.weights[0]
    ((None, 10), True)
    """
    if gpu_names():
        return model
    if keras.backend.backend() != "tensorflow":
        return _twin(model, False, "xla")
    if has_onednn():
        return _twin(model, bfloat16 and has_bfloat16(), "onednn")
    if not can_compile(twin := _twin(model, False, "xla")):
        return _twin(model, False, "eigen")
    twin.call = compiled_call(twin.call, model)
    return twin


def _twin(model: keras.Model, bfloat16: bool, engine: Engine) -> keras.Model:
    narrow: set[int] = set()  # the symbolic tensors that may hold bfloat16 when the twin runs

    @functools.cache
    def wrapper_of(layer: keras.Layer) -> Wrapper | None:
        if FastConvolution.suits(layer):
            return FastConvolution(layer, bfloat16, engine=engine)
        kinds = (FusedBatchNormalization, Selection)
        return next((kind(layer) for kind in kinds if kind.suits(layer)), None)

    def widen(x: Any) -> Any:
        return _Widen(dtype="float32")(x) if id(x) in narrow else x

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        wrapper = wrapper_of(layer) if _is_plain_image_call(layer, args, kwargs) else None
        if wrapper is None:
            args, kwargs = keras.tree.map_structure(widen, (args, kwargs))
            return layer(*args, **kwargs)
        outputs = wrapper(*args, **{key: kwargs[key] for key in kwargs.keys() & {"training"}})
        if bfloat16 and isinstance(outputs, keras.KerasTensor):  # not `[poses, activations]`
            narrow.add(id(outputs))
        return outputs

    inputs, outputs = replay(model, call)
    return keras.Model(inputs, keras.tree.map_structure(widen, outputs), name=model.name)


def for_large_batches(model: keras.Model) -> keras.Model | None:
    """For an export: a twin in float32 that is planned for large batches, if any layer gains."""
    gains = []

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if _is_plain_image_call(layer, args, kwargs) and FastConvolution.suits(layer):
            wrapper = FastConvolution(layer, bfloat16=False, batch=USUAL_BATCH)
            if wrapper.form_for(USUAL_BATCH, args[0].shape) != Form():
                gains.append(layer)
                return wrapper(*args)
        return layer(*args, **kwargs)

    twin = keras.Model(*replay(model, call), name=model.name)
    return twin if gains else None


def _is_plain_image_call(layer: Any, args: tuple, kwargs: dict[str, Any]) -> bool:
    """Whether a float32 layer is given one unmasked batch of images, of a known size."""
    shape = getattr(args[0], "shape", ()) if len(args) == 1 else ()
    return (
        isinstance(layer, keras.Layer)
        and layer.dtype_policy.name == "float32"
        and layer.activity_regularizer is None
        and kwargs.get("mask") is None
        and len(shape) == 4
        and None not in shape[1:]
        and args[0].dtype == "float32"
    )
