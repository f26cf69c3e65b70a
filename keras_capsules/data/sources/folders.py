"""Data from folders of images, one folder for each class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_capsules.data.images import store_images
from keras_capsules.data.listing import find_images
from keras_capsules.data.manifest import content_hash
from keras_capsules.data.sources.layout import class_folders, class_name, split_folders
from keras_capsules.data.sources.request import SCORED_FIRST, Offer, Request
from keras_capsules.data.splits import Data, Split
from keras_capsules.tasks.targets import check_class_count, class_numbers


def from_folder(
    root: Path,
    image_size: int | Sequence[int] | None = None,
    channels: int | None = None,
    nested: bool = False,
) -> Data:
    """Read class folders, which are either in `root` or in its `train`, `val` and `test`."""
    folders, notes = split_folders(root, nested)
    if "train" not in folders:
        raise ValueError(f"{root} has no train folder beside its {' and '.join(folders)} folder.")
    names = {class_name(folder) for folder in class_folders(folders["train"])}
    check_class_count(len(names), str(folders["train"]))
    class_names = sorted(names, key=lambda name: (int(name) if name.isdecimal() else -1, name))

    listed = {name: _labelled_files(folder, class_names) for name, folder in folders.items()}
    files, labels = (np.concatenate(each) for each in zip(*listed.values(), strict=True))
    whole = read_files(root, files.tolist(), labels, image_size, channels)  # all to one shape
    owners = np.repeat(list(listed), [len(each) for each, _ in listed.values()])
    splits = {name: whole.subset(np.flatnonzero(owners == name)) for name in listed}
    train = splits["train"].for_training()
    return Data(train, splits.get("test"), class_names, splits.get("validation"), notes=notes)


def offer_folder(root: Path, request: Request, nested: bool = False) -> Offer:
    """Only the split that is scored is decoded, and it need not have every class."""
    folders, notes = split_folders(root, nested, request.class_names)
    name = next(name for name in SCORED_FIRST if name in folders)
    files, labels = _labelled_files(folders[name], request.class_names)
    *size, channels = request.image_shape
    return Offer(name, read_files(root, files.tolist(), labels, size, channels), notes)


def read_files(
    root: Path,
    files: Sequence[Path],
    labels: np.ndarray,
    image_size: int | Sequence[int] | None,
    channels: int | None,
) -> Split:
    """Decode files below `root`, and note where each is and what it holds."""
    images = store_images(files, image_size, channels)
    paths = np.array([file.relative_to(root).as_posix() for file in files], object)
    hashes = np.array([content_hash(file.read_bytes()) for file in files], "uint64")
    return Split(images, labels, paths=paths, file_hashes=hashes)


def _labelled_files(folder: Path, class_names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    files, names = [], []
    for class_folder in class_folders(folder):
        if not (found := find_images(class_folder)):
            raise ValueError(f"The class folder {class_folder} has no images.")
        files += found
        names += [class_name(class_folder)] * len(found)
    return np.array(files, object), class_numbers(names, class_names, str(folder))
