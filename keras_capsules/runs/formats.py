"""How each kind of export is written, run and recognised."""

import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_capsules.data.images import Framing
from keras_capsules.runs.resizing import framed

Predict = Callable[[np.ndarray], np.ndarray]


PIXELS = ("float32", "uint8")


class Served(NamedTuple):
    """What an export holds."""

    model: keras.Model
    names: list[str]
    pixels: str
    framing: Framing

    def serve(self, images: Any) -> dict[str, Any]:
        height, width = self.model.input_shape[1:3]
        return {"scores": self.model(framed(images, height, width, self.framing), training=False)}

    @property
    def signature(self) -> list:
        import tensorflow as tf

        return [tf.TensorSpec((None, None, None, self.model.input_shape[3]), self.pixels, "images")]


def _write_savedmodel(served: Served, path: Path) -> None:
    import tensorflow as tf

    archive = keras.export.ExportArchive()
    archive.track(served.model)
    archive.add_endpoint("serve", lambda images: served.serve(images), served.signature)
    class_names = tf.function(lambda: {"class_names": tf.constant(served.names)}, autograph=False)
    class_names.get_concrete_function()
    archive.add_endpoint("class_names", class_names)
    archive.write_out(str(path), verbose=False)


def _load_savedmodel(path: Path) -> Predict:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return lambda images: loaded.serve(images)["scores"].numpy()


def _write_onnx(served: Served, path: Path) -> None:
    import tensorflow as tf
    import tf2onnx
    from tf2onnx.handler import tf_op

    @tf_op("Erfc")
    class Erfc:
        """TensorFlow's GELU uses it, and ONNX has only Erf."""

        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
            one = graph.make_const(f"{node.name}_one", np.array(1, "float32"))
            erf, node.type = graph.make_node("Erf", node.input[:1]), "Sub"
            graph.replace_inputs(node, [one.output[0], erf.output[0]])

    proto, _ = tf2onnx.convert.from_function(
        tf.function(lambda images: served.serve(images), autograph=False), served.signature
    )
    proto.metadata_props.add(key="class_names", value=json.dumps(served.names))
    path.write_bytes(proto.SerializeToString())


def _load_onnx(path: Path) -> Predict:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda images: session.run(["scores"], {"images": images})[0]


def _write_litert(served: Served, path: Path) -> None:
    import tensorflow as tf

    source = path.with_name("savedmodel")
    _write_savedmodel(served, source)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(source), ["serving_default"])
    path.write_bytes(converter.convert())
    with zipfile.ZipFile(path, "a") as archive:  # how LiteRT files carry associated files
        archive.writestr("class_names.json", json.dumps(served.names))


def _load_litert(path: Path) -> Predict:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=path.read_bytes(), num_threads=os.cpu_count())
    runner = interpreter.get_signature_runner()
    return lambda images: runner(images=images)["scores"]


def _is_savedmodel(path: Path) -> bool:
    """Whether a folder holds one of our SavedModels and nothing else."""
    files = {
        each.relative_to(path).as_posix()
        for each in path.rglob("*")
        if each.is_symlink() or each.is_file()
    }
    own = {"saved_model.pb", "fingerprint.pb", "variables/variables.index"}
    strays = [each for each in files - own if not each.startswith("variables/variables.data-")]
    return "saved_model.pb" in files and not strays and _has_names(path / "saved_model.pb")


def _is_file_with(signature: bytes) -> Callable[[Path], bool]:
    def check(path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return signature in file.read(16) and _has_names(path)

    return check


def _has_names(file: Path) -> bool:
    """Other programs write these formats too, but without our `class_names`."""
    return b"class_names" in file.read_bytes()


class Format(NamedTuple):
    """One kind of export."""

    write: Callable[[Served, Path], None]
    load: Callable[[Path], Predict]
    recognises: Callable[[Path], bool]
    suffixes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The modules that it takes."""


FORMATS = {
    "savedmodel": Format(_write_savedmodel, _load_savedmodel, _is_savedmodel),
    "onnx": Format(
        _write_onnx, _load_onnx, _is_file_with(b"tf2onnx"), (".onnx",), ("tf2onnx", "onnxruntime")
    ),
    "litert": Format(
        _write_litert,
        _load_litert,
        _is_file_with(b"TFL3"),
        (".tflite", ".litert"),
        ("ai_edge_litert",),
    ),
}
