"""Writing a model for serving, and checking the file in its own runtime."""

import contextlib
import importlib.util
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np

from keras_capsules._checks import check_choice
from keras_capsules._files import PARTIAL
from keras_capsules._types import StrPath
from keras_capsules.acceleration.folding import folded
from keras_capsules.acceleration.twin import for_large_batches
from keras_capsules.data.images import PHOTO_FRAMING
from keras_capsules.hardware import exact_float32
from keras_capsules.models.features import has_features
from keras_capsules.runs.formats import FORMATS, PIXELS, Predict, Served
from keras_capsules.runs.run import Run

OTHER_SUFFIXES = (".keras", ".h5", ".hdf5", ".pb", ".pt", ".pth", ".npz", ".json", ".csv", ".zip")
"""A path that ends in one of these would promise a format that no export has."""

CHECKED_BATCHES = (1, 3, 33)
OTHER_SIZE = (75, 100)
TOLERANCE = 1e-3
"""A broken export is off by far more; float32 rounding of scores in the hundreds can near it."""


def export_model(
    model: keras.Model | Run,
    path: StrPath,
    format: str | None = None,
    class_names: Sequence[str] | None = None,
    overwrite: bool = False,
    pixels: str = "float32",
    accelerate: bool = True,
) -> float:
    """Export a model with the input `images`, of any batch size and size, and the output `scores`.

    The file reaches `path` only after its own runtime has given the Keras model's scores.

    Args:
        model: Takes one batch of float32 images of a fixed size, to which the export resizes
            others. A run also gives its class names, and how it resized its own images.
        path: A folder for a SavedModel, and a file for the others.
        format: `"savedmodel"`, `"onnx"` or `"litert"`. The last two need the extra of that name. By
            default it follows the path's suffix, `.onnx` or `.tflite`, or else is the first.
        class_names: Stored in the file. By default the class numbers.
        overwrite: Replaces an earlier export, and nothing else.
        pixels: The type of `images`, `"float32"` or `"uint8"`. Either runs from 0 to 255.
        accelerate: Adds a form of the model that is faster for large batches on a CPU. A file for a
            GPU or a phone is better without it.

    Returns:
        The largest difference from the Keras model's scores that the check saw.

    >>> model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.GlobalMaxPooling2D()])
    >>> kc.export_model(model, "served/1", class_names=["red", "green", "blue"]) < 1e-4
    True
    """
    served = to_serve(model, class_names, pixels)
    folded_only = served._replace(model=folded(served.model))
    twin = for_large_batches(folded_only.model) if accelerate else None
    with exported(folded_only._replace(twin=twin), path, format, overwrite) as predict:
        return _compare(served, predict)


def to_serve(model: keras.Model | Run, class_names: Sequence[str] | None, pixels: str) -> Served:
    """A model with what its export needs to know, if it can be exported."""
    if isinstance(model, Run):
        framing, class_names, model = model.framing, class_names or model.class_names, model.model
    else:
        framing = PHOTO_FRAMING if has_features(model) else "stretch"
    check_choice("pixel type", pixels, PIXELS)
    if keras.backend.backend() != "tensorflow":
        raise ValueError("Exporting needs the TensorFlow backend: set KERAS_BACKEND=tensorflow.")
    if None in model.input_shape[1:]:
        raise ValueError(
            f"An export needs a fixed image size. The model takes {model.input_shape}."
        )
    classes = model.output_shape[-1]
    names = [str(name) for name in (range(classes) if class_names is None else class_names)]
    if len(names) != classes:
        raise ValueError(f"The model has {classes} classes, but {len(names)} names were given.")
    return Served(model, names, pixels, framing)


@contextlib.contextmanager
def exported(
    served: Served, path: StrPath, format: str | None, overwrite: bool
) -> Iterator[Predict]:
    """Write a file and open it in its own runtime. It reaches `path` if the block ends well."""
    path = Path(path)
    _check_free(path, overwrite)
    format = format_of(path, format)
    if missing := [each for each in FORMATS[format].needs if not importlib.util.find_spec(each)]:
        raise ImportError(f"Exporting to {format} needs {missing[0]}: install the {format} extra.")

    # TensorFlow reads brackets and stars in a path as a pattern, so it is given a plain one.
    with tempfile.TemporaryDirectory() as plain, exact_float32():
        written = Path(plain, "export")
        FORMATS[format].write(served, written)
        yield FORMATS[format].load(written)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as beside:
            partial = Path(shutil.move(written, beside))
            _check_free(path, overwrite)
            if path.exists():
                path.rename(Path(beside, "replaced"))
            partial.replace(path)


def _check_free(path: Path, overwrite: bool) -> None:
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not any(each.recognises(path) for each in FORMATS.values()):
        raise FileExistsError(
            f"{path} exists and is not an export alone, so it is not replaced. Give another `path`."
        )
    if not overwrite:
        raise FileExistsError(f"{path} exists. Give another `path`, or `overwrite=True`.")


def format_of(path: Path, given: str | None) -> str:
    """The format that is given, or else the one that the suffix implies."""
    suffix = path.suffix.lower()
    implied = next((name for name, each in FORMATS.items() if suffix in each.suffixes), None)
    check_choice("format", format := given or implied or "savedmodel", FORMATS)
    if implied not in (None, format) or suffix in OTHER_SUFFIXES:
        raise ValueError(
            f"A {format} export would not be a {suffix} file. ONNX ends in .onnx, LiteRT in "
            ".tflite, and a SavedModel is a folder."
        )
    return format


def _compare(served: Served, predict: Predict) -> float:
    rng, shape = np.random.default_rng(0), served.model.input_shape[1:]
    images = rng.uniform(0, 255, (max(CHECKED_BATCHES), *shape)).astype(served.pixels)
    expected = keras.ops.convert_to_numpy(served.model(images.astype("float32"), training=False))
    other = rng.uniform(0, 255, (2, *OTHER_SIZE, shape[2])).astype(served.pixels)
    gaps = [predict(images[:n]) - expected[:n] for n in CHECKED_BATCHES]
    gaps.append(predict(other) - served.serve(other)["scores"].numpy())
    worst = np.abs(np.concatenate(gaps)).max()
    if not worst <= TOLERANCE * max(1, np.abs(expected).max()):
        raise RuntimeError(f"The export's scores differ from the model's by {worst:.2g}.")
    return float(worst)
