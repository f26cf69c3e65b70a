"""Writing a model for serving, and checking the file in its own runtime."""

import importlib.util
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_capsules._checks import check_choice
from keras_capsules._files import PARTIAL
from keras_capsules._types import StrPath

Predict = Callable[[np.ndarray], np.ndarray]

CHECKED_BATCHES = (1, 3, 33)
TOLERANCE = 1e-3
"""A broken export is off by far more; float32 rounding of scores in the hundreds can near it."""


def export_model(
    model: keras.Model,
    path: StrPath,
    format: str = "savedmodel",
    class_names: Sequence[str] | None = None,
    overwrite: bool = False,
) -> float:
    """Export a model with the input `images`, the output `scores` and any batch size.

    The file reaches `path` only after its own runtime has given the Keras model's scores.

    Args:
        model: Takes one batch of float32 images of a fixed size.
        path: A folder for a SavedModel, and a file for the others.
        format: `"savedmodel"`, `"onnx"` or `"litert"`. The last two need the extra of that name.
        class_names: Stored in the file. By default the class numbers.
        overwrite: Replaces an earlier export.

    Returns:
        The largest difference from the Keras model's scores that the check saw.
    """
    path = Path(path)
    check_choice("format", format, FORMATS)
    if keras.backend.backend() != "tensorflow":
        raise ValueError("Exporting needs the TensorFlow backend: set KERAS_BACKEND=tensorflow.")
    if missing := [each for each in FORMATS[format].needs if not importlib.util.find_spec(each)]:
        raise ImportError(f"Exporting to {format} needs {missing[0]}: install the {format} extra.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Give another --out, or --overwrite to replace it.")
    if path.is_dir() and not (path / "saved_model.pb").exists():
        raise FileExistsError(f"{path} is a folder but not an export, so it is not replaced.")
    if None in model.input_shape[1:]:
        raise ValueError(
            f"An export needs a fixed image size. The model takes {model.input_shape}."
        )
    classes = model.output_shape[-1]
    names = [str(name) for name in (range(classes) if class_names is None else class_names)]
    if len(names) != classes:
        raise ValueError(f"The model has {classes} classes, but {len(names)} names were given.")

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as scratch:
        partial = Path(scratch, "export")
        FORMATS[format].write(model, names, partial)
        difference = _compare(model, FORMATS[format].load(partial))
        if path.exists():
            shutil.move(path, Path(scratch, "replaced"))
        partial.replace(path)
    return difference


def _compare(model: keras.Model, predict: Predict) -> float:
    rng = np.random.default_rng(0)
    images = rng.uniform(0, 255, (max(CHECKED_BATCHES), *model.input_shape[1:])).astype("float32")
    expected = keras.ops.convert_to_numpy(model(images, training=False))
    worst = np.max([np.abs(predict(images[:n]) - expected[:n]).max() for n in CHECKED_BATCHES])
    if not worst <= TOLERANCE * max(1, np.abs(expected).max()):
        raise RuntimeError(f"The export's scores differ from the model's by {worst:.2g}.")
    return float(worst)


def _serving(model: keras.Model) -> tuple[Callable, list]:
    """The exported function, and its signature."""
    import tensorflow as tf

    def serve(images: Any) -> dict[str, Any]:
        return {"scores": model(images, training=False)}

    return serve, [tf.TensorSpec((None, *model.input_shape[1:]), tf.float32, "images")]


def _write_savedmodel(model: keras.Model, names: list[str], path: Path) -> None:
    import tensorflow as tf

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", *_serving(model))
    class_names = tf.function(lambda: {"class_names": tf.constant(names)}, autograph=False)
    class_names.get_concrete_function()
    archive.add_endpoint("class_names", class_names)
    archive.write_out(str(path), verbose=False)


def _load_savedmodel(path: Path) -> Predict:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return lambda images: loaded.serve(images)["scores"].numpy()


def _write_onnx(model: keras.Model, names: list[str], path: Path) -> None:
    import tensorflow as tf
    import tf2onnx

    serve, signature = _serving(model)
    proto, _ = tf2onnx.convert.from_function(tf.function(serve), signature)
    proto.metadata_props.add(key="class_names", value=json.dumps(names))
    path.write_bytes(proto.SerializeToString())


def _load_onnx(path: Path) -> Predict:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda images: session.run(["scores"], {"images": images})[0]


def _write_litert(model: keras.Model, names: list[str], path: Path) -> None:
    import tensorflow as tf

    source = path.with_name("savedmodel")
    _write_savedmodel(model, names, source)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(source), ["serving_default"])
    path.write_bytes(converter.convert())
    with zipfile.ZipFile(path, "a") as archive:  # how LiteRT files carry associated files
        archive.writestr("class_names.json", json.dumps(names))


def _load_litert(path: Path) -> Predict:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=path.read_bytes(), num_threads=os.cpu_count())
    runner = interpreter.get_signature_runner()
    return lambda images: runner(images=images)["scores"]


class Format(NamedTuple):
    """How to write and run one kind of export, and the modules that this takes."""

    write: Callable[[keras.Model, list[str], Path], None]
    load: Callable[[Path], Predict]
    needs: tuple[str, ...] = ()


FORMATS = {
    "savedmodel": Format(_write_savedmodel, _load_savedmodel),
    "onnx": Format(_write_onnx, _load_onnx, ("tf2onnx", "onnxruntime")),
    "litert": Format(_write_litert, _load_litert, ("ai_edge_litert",)),
}
