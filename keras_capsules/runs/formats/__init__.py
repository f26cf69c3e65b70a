"""How each kind of export is written, run and recognised."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from keras_capsules.runs.formats import litert, onnx, savedmodel
from keras_capsules.runs.formats.served import Predict, Served, is_file_with

PIXELS = ("float32", "uint8")


class Format(NamedTuple):
    """One kind of export."""

    write: Callable[[Served, Path], None]
    load: Callable[[Path], Predict]
    recognises: Callable[[Path], bool]
    suffixes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The modules that it takes."""


_is_onnx, _is_litert = partial(is_file_with, b"tf2onnx"), partial(is_file_with, b"TFL3")

FORMATS = {
    "savedmodel": Format(savedmodel.write, savedmodel.load, savedmodel.recognises),
    "onnx": Format(onnx.write, onnx.load, _is_onnx, (".onnx",), ("tf2onnx", "onnxruntime")),
    "litert": Format(
        litert.write, litert.load, _is_litert, (".tflite", ".litert"), ("ai_edge_litert",)
    ),
}
