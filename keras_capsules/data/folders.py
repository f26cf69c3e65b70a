"""Data from folders of images, one folder for each class."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_capsules.data.images import find_images, store_images, visible
from keras_capsules.data.splits import Data, Split, check_class_count, class_numbers

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def from_folder(
    root: Path, image_size: int | Sequence[int] | None = None, channels: int | None = None
) -> Data:
    """Read class folders, which are either in `root` or in its `train`, `val` and `test`."""
    folders = split_folders(root)
    if "train" not in folders:
        raise ValueError(f"{root} has no train folder beside its {' and '.join(folders)} folder.")
    names = {_class_name(folder) for folder in _class_folders(folders["train"])}
    check_class_count(len(names), str(folders["train"]))
    class_names = sorted(names, key=lambda name: (int(name) if name.isdecimal() else -1, name))
    splits = read_splits(root, folders, class_names, image_size, channels)
    return Data(splits["train"], splits.get("test"), class_names, splits.get("validation"))


def split_folders(root: Path) -> dict[str, Path]:
    """The folder of each split. Class folders alone are all for training."""
    folders = visible(root)[0]
    named = [each for each in folders if _split_name(each)]
    splits = {_split_name(each): each for each in named}
    # One class may be called "train" too; but it holds images, where a split holds folders.
    if len(splits) < 2 and not any(visible(each)[0] and not visible(each)[1] for each in named):
        return {"train": root}
    if strays := [each for each in folders if each not in splits.values() and find_images(each)]:
        raise ValueError(
            f"{strays[0]} lies beside the split folders. Expected one each of train, val and "
            "test at most, or class folders alone."
        )
    return splits


def read_splits(
    root: Path,
    folders: dict[str, Path],
    class_names: Sequence[str],
    image_size: int | Sequence[int] | None,
    channels: int | None,
) -> dict[str, Split]:
    """Decode the class folders of each split, all to one shape."""
    files: list[Path] = []
    parts = {}
    for split, folder in folders.items():
        start, names = len(files), []
        for class_folder in _class_folders(folder):
            if not (found := find_images(class_folder)):
                raise ValueError(f"The class folder {class_folder} has no images.")
            files += found
            names += [_class_name(class_folder)] * len(found)
        parts[split] = slice(start, len(files)), class_numbers(names, class_names, str(folder))
    images = store_images(files, image_size, channels)
    paths = np.array([file.relative_to(root).as_posix() for file in files], object)
    return {
        split: Split(images[rows], labels, split == "train", paths[rows])
        for split, (rows, labels) in parts.items()
    }


def _split_name(folder: Path) -> str:
    """Which split a folder such as `Train`, `seg_test` or `training_set` is, if any."""
    last_word = folder.name.lower().removesuffix("_set").rpartition("_")[2]
    return _SPLIT_NAMES.get(last_word, "")


def _class_folders(folder: Path) -> list[Path]:
    folders, loose = visible(folder)
    if loose:
        raise ValueError(f"{loose[0]} is in no class folder. Give each class a folder of its own.")
    if not folders:
        raise ValueError(f"{folder} has no class folders.")
    return folders


def _class_name(folder: Path) -> str:
    """macOS stores accents apart from their letters; the name is the same either way."""
    return unicodedata.normalize("NFC", folder.name)
