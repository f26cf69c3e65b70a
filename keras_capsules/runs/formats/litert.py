"""LiteRT, which was TensorFlow Lite."""

import contextlib
import json
import os
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from keras_capsules._types import Tensor
from keras_capsules.ops.numerics import log1p
from keras_capsules.runs.formats import savedmodel
from keras_capsules.runs.formats.served import Predict, Served

IN_INT8 = ("CONV_2D", "FULLY_CONNECTED")


def write(served: Served, path: Path) -> None:
    import tensorflow as tf

    with _exact_softplus(served.model):
        savedmodel.write(served, source := path.with_name("savedmodel"))
    converter = tf.lite.TFLiteConverter.from_saved_model(str(source), ["serving_default"])
    content = converter.convert()
    path.write_bytes(_in_int8(served, converter, content) if served.calibration else content)
    with zipfile.ZipFile(path, "a") as archive:  # how LiteRT files carry associated files
        archive.writestr("class_names.json", json.dumps(served.names))


def load(path: Path) -> Predict:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=path.read_bytes(), num_threads=os.cpu_count())
    runner = interpreter.get_signature_runner()
    return lambda images: runner(images=images)["scores"]


@contextlib.contextmanager
def _exact_softplus(model: keras.Model) -> Iterator[None]:
    """LiteRT's own is log(1 + exp(x)), which loses the tiny values whose logarithms vote."""

    def softplus(x: Tensor) -> Tensor:
        return keras.ops.relu(x) + log1p(keras.ops.exp(-keras.ops.abs(x)))

    stock = keras.activations.softplus
    with contextlib.ExitStack() as stack:
        for layer in model._flatten_layers():
            if getattr(layer, "activation", None) is stock:
                stack.callback(setattr, layer, "activation", stock)
                layer.activation = softplus
        yield


def _in_int8(served: Served, converter: Any, content: bytes) -> bytes:
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter
    from ai_edge_litert.schema_py_generated import BuiltinOperator

    def batches() -> Iterator[dict]:
        yield from ({"images": batch} for batch in served.calibration)

    chosen = served.in_int8
    floats = Interpreter(model_content=content)
    names = {each["name"] for each in floats.get_tensor_details()}
    names -= {each["name"] for each in floats.get_output_details()}  # it has no layer's name
    options = tf.lite.experimental.QuantizationDebugOptions(
        denylisted_ops=[
            each for each in vars(BuiltinOperator) if each.isupper() and each not in IN_INT8
        ],
        # The converter numbers the tensors of one name, and the quantiser goes by the bare name.
        denylisted_nodes=[
            bare for name in names if not chosen.search(name) for bare in (name, name[:-1])
        ],
    )
    converter.optimizations, converter.representative_dataset = [tf.lite.Optimize.DEFAULT], batches
    with warnings.catch_warnings(action="ignore"):  # that it uses TensorFlow's own interpreter
        debugger = tf.lite.experimental.QuantizationDebugger(
            converter=converter, debug_dataset=batches, debug_options=options
        )
    return debugger.get_nondebug_quantized_model()
