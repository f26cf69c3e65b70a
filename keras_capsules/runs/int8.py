"""Exports whose convolutions and dense layers compute in 8 bits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_capsules._types import StrPath
from keras_capsules.acceleration.folding import folded
from keras_capsules.data import Data
from keras_capsules.runs.export import exported, format_of, to_serve
from keras_capsules.runs.run import Run
from keras_capsules.tasks import Report

CALIBRATION_IMAGES = 256
CALIBRATION_BATCH = 8

MOST_LOST = 0.005
"""How much higher the file's error may be than the model's."""


class Quantized(NamedTuple):
    """The reports on the same images, of a run's model and of its file."""

    model: Report
    int8: Report

    def __str__(self) -> str:
        images = f"{self.model.count:,} {self.model.split} images"
        ours, before = f"{self.int8.error:.2%}", f"{self.model.error:.2%}"
        return f"its error is {ours} on {images}, and the float model's {before}"


def export_int8(
    run: Run,
    path: StrPath,
    format: str | None = None,
    data: Data | StrPath | None = None,
    overwrite: bool = False,
    pixels: str = "float32",
) -> Quantized:
    """As `export_model`, but as a smaller and faster ONNX or LiteRT file that rounds to 8 bits.

    The ranges are measured on the run's training images. The file is then scored on the images
    that `run.evaluate` takes, and is refused if it is more than half a point worse than the model.

    Args:
        run: A finished run.
        path: The file to write, which ends in `.onnx` or `.tflite`.
        format: `"onnx"` or `"litert"`. By default it follows the path's suffix.
        data: The run's data, if it was in memory or has moved.
        overwrite: Replaces an earlier export, and nothing else.
        pixels: The type of the file's input, `"float32"` or `"uint8"`.

    Returns:
        A named tuple with two `Report` objects on the same images, `model` and `int8`.

    >>> layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    >>> model = keras.Sequential([keras.Input((28, 28, 1)), *layers, keras.layers.Dense(10)])
    >>> run = kc.train(model=model, settings={"epochs": 2}, verbose=False)
    >>> reports = kc.export_int8(run, "digits.onnx")
    >>> reports.int8.count, abs(reports.int8.error - reports.model.error) < 0.01
    (1000, True)
    """
    if format_of(Path(path), format) == "savedmodel":
        raise ValueError("Only ONNX and LiteRT exports can be in int8.")
    served = to_serve(run, None, pixels)

    def as_pixels(images: np.ndarray) -> np.ndarray:
        return (np.rint(images).clip(0, 255) if pixels == "uint8" else images).astype(pixels)

    sample = as_pixels(run.training_images(data, CALIBRATION_IMAGES))
    batches = np.array_split(sample, -(-len(sample) // CALIBRATION_BATCH))
    served = served._replace(model=folded(served.model), calibration=batches)
    with exported(served, path, format, overwrite) as predict:
        found = Quantized(
            run.evaluate(data), run.evaluate_with(lambda x: predict(as_pixels(x)), data)
        )
        if round(found.int8.error - found.model.error, 9) > MOST_LOST:
            raise ValueError(
                f"The int8 file is more than half a point worse, so it was not written: {found}."
            )
    return found
