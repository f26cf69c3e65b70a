"""Sources of labelled images, their augmentation, and the tf.data pipeline."""

from keras_capsules.data.arrays import from_arrays
from keras_capsules.data.augmentation import PAPER_AUGMENTATION, Augmentation
from keras_capsules.data.dataset import make_dataset
from keras_capsules.data.images import decode_image
from keras_capsules.data.sources import load_data
from keras_capsules.data.splits import Data, Split

__all__ = [
    "PAPER_AUGMENTATION",
    "Augmentation",
    "Data",
    "Split",
    "decode_image",
    "from_arrays",
    "load_data",
    "make_dataset",
]
