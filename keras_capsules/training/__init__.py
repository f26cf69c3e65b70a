"""One run from its arguments to its folder. Start reading at `train.py`."""

from keras_capsules.training.devices import Devices
from keras_capsules.training.fit import TrainingDiverged
from keras_capsules.training.train import train

__all__ = ["Devices", "TrainingDiverged", "train"]
