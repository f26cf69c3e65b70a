"""What an export holds, whatever its format."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_capsules.data.images import Framing
from keras_capsules.layers import PrimaryCapsule, PrimaryPoses
from keras_capsules.runs.resizing import framed

Predict = Callable[[np.ndarray], np.ndarray]

LARGE_BATCH = 32
"""From this many images on, the Fourier form pays for transforming its kernels in every runtime."""

_IN_INT8 = (
    keras.layers.Conv2D,
    keras.layers.Dense,
    keras.layers.EinsumDense,
    PrimaryCapsule,
    PrimaryPoses,
)


class Served(NamedTuple):
    """A model behind the resizing of its images."""

    model: keras.Model
    names: list[str]
    pixels: str
    framing: Framing
    twin: keras.Model | None = None
    """Takes the model's place for large batches."""
    calibration: Sequence[np.ndarray] = ()
    """With batches of images here, the file is in int8, at the ranges that they give."""

    def serve(self, images: Any) -> dict[str, Any]:
        import tensorflow as tf

        height, width = self.model.input_shape[1:3]
        x = framed(images, height, width, self.framing)
        if (twin := self.twin) is None:
            return {"scores": self.model(x, training=False)}
        branches = (lambda model=each: model(x, training=False) for each in (twin, self.model))
        return {"scores": tf.cond(tf.shape(x)[0] >= LARGE_BATCH, *branches)}

    @property
    def signature(self) -> list:
        import tensorflow as tf

        return [tf.TensorSpec((None, None, None, self.model.input_shape[3]), self.pixels, "images")]

    @property
    def in_int8(self) -> re.Pattern:
        """Matches the operations of convolutions and dense layers. Votes stay in float."""
        layers = (each for each in self.model._flatten_layers() if isinstance(each, _IN_INT8))
        return re.compile(rf"/({'|'.join(re.escape(each.name) for each in layers)})(_\d+)?/")


def is_file_with(signature: bytes, path: Path) -> bool:
    """Whether this is one of our exports, of the format that starts so."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature in file.read(16) and has_names(path)


def has_names(file: Path) -> bool:
    """Other programs write these formats too, but without our `class_names`."""
    return b"class_names" in file.read_bytes()
