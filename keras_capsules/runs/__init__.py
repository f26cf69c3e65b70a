"""A finished run: its folder, prediction, evaluation and export."""

from keras_capsules.runs.export import export_model
from keras_capsules.runs.int8 import export_int8
from keras_capsules.runs.pretrained import list_pretrained
from keras_capsules.runs.run import Predictions, Run, load_pretrained, load_run

__all__ = [
    "Predictions",
    "Run",
    "export_int8",
    "export_model",
    "list_pretrained",
    "load_pretrained",
    "load_run",
]
