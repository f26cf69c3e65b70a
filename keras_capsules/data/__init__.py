"""From a source of labelled images to batches: sources, manifest, splits, decoding, pipeline."""

from keras_capsules.data.images import decode_image
from keras_capsules.data.pipeline import make_dataset
from keras_capsules.data.sources.arrays import from_arrays
from keras_capsules.data.sources.choice import load_data
from keras_capsules.data.splits import Data, Split

__all__ = ["Data", "Split", "decode_image", "from_arrays", "load_data", "make_dataset"]
