"""Data from tensorflow-datasets."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_capsules._checks import suggestion
from keras_capsules._types import StrPath
from keras_capsules.data.images import store_images
from keras_capsules.data.splits import Data, Split


def from_tfds(
    name: str, data_dir: StrPath | None = None, image_size: int | Sequence[int] | None = None
) -> Data:
    """Prepare a data set, from the original files in `data_dir` if they are there, and read it."""
    import tensorflow_datasets as tfds

    known = tfds.list_builders(with_community_datasets=False)  # a community one is others' code
    if name.split(":")[0].split("/")[0] not in known:
        hint = suggestion(name, known)
        raise ValueError(
            f"{name!r} is not a file, a folder or a tensorflow-datasets name. "
            + (hint if hint.startswith("Did") else "")
        )
    builder = tfds.builder(name)
    features = builder.info.features
    image_key, label_key = (builder.info.supervised_keys or (None, None))[:2]
    if not (
        image_key
        and isinstance(features[image_key], tfds.features.Image)
        and isinstance(features[label_key], tfds.features.ClassLabel)
    ):
        raise ValueError(f"{name!r} is not a data set of images with one class each.")
    tfds.display_progress_bar(sys.stderr.isatty())
    config = tfds.download.DownloadConfig(manual_dir=data_dir, try_download_gcs=False)
    try:
        builder.download_and_prepare(download_config=config)
    except (OSError, tfds.download.DownloadError) as error:
        raise OSError(
            f"Cannot download {name}. If you have its original files, give their folder as "
            f"`data_dir`. ({error})"
        ) from error

    resized = image_size is not None or None in features[image_key].shape
    image_keys = [key for key in (image_key, "image2") if key in features]  # smallNORB's cameras

    def read(split: str) -> Split | None:
        nonlocal image_size
        if split not in builder.info.splits:
            return None
        decoders = dict.fromkeys(image_keys, tfds.decode.SkipDecoding()) if resized else None
        arrays: Any = tfds.as_numpy(builder.as_dataset(split, batch_size=-1, decoders=decoders))
        labels = arrays[label_key].astype("int32")
        if labels.min() < 0:  # the labels of some test splits are withheld
            return None
        views = [arrays[key] for key in image_keys]
        if resized:
            channels = features[image_key].shape[-1]
            views = [store_images(list(files), image_size, channels) for files in views]
            image_size = views[0].shape[1:3]
        images = np.concatenate(views, axis=-1) if len(views) > 1 else views[0]
        return Split(images, labels, split == "train")

    if (train := read("train")) is None:
        raise ValueError(f"{name!r} has no labelled 'train' split.")
    names = list(features[label_key].names)
    return Data(train, read("test"), names, read("validation"))


def tfds_column(name: str, split: str, key: str) -> np.ndarray:
    """Another feature of a split that `from_tfds` has read, in the same order."""
    import tensorflow_datasets as tfds

    only = tfds.decode.PartialDecoding({key: True})
    arrays: Any = tfds.as_numpy(tfds.builder(name).as_dataset(split, batch_size=-1, decoders=only))
    return arrays[key]
