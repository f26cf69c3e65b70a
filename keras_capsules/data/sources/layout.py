"""Which folders of a data set are its splits, and which its classes."""

import itertools
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from keras_capsules.data.listing import find_images, visible

_SPLIT_WORDS = {
    "train": "train|training",
    "validation": "val|valid|validation|validate|dev",
    "test": "test|testing",
}
_FILLER = r"([\W_]*(data|sets?|images?|imgs?|photos|pics|files|folder|dir|split|\d+))*"


def split_folders(
    root: Path, nested: bool = False, classes: Collection[str] = ()
) -> tuple[dict[str, Path], list[str]]:
    """The folder of class folders of each split, and a note on each split that is skipped.

    Args:
        root: Holds split folders, or class folders that are all for training.
        nested: Says that the folders in `root` are classes, whatever lies inside them.
        classes: The names of the classes, if they are known.
    """
    root = root if nested else _unwrapped(root, classes)
    folders = visible(root)[0]
    named = [each for each in folders if _split_name(each)]
    # A class may be called "train" too; but it holds images, where a split holds folders.
    several = len({_split_name(each) for each in named}) > 1
    if nested or not (several or any(visible(each)[0] and not visible(each)[1] for each in named)):
        if not (nested or {class_name(each) for each in folders} <= {*classes}):
            _refuse_unclear_roles(folders)
        return {"train": root}, []
    splits = {_split_name(each): each for each in named}
    if strays := [each for each in folders if each not in splits.values() and find_images(each)]:
        raise ValueError(
            f"{strays[0]} lies beside the split folders {', '.join(each.name for each in named)}. "
            "Expected one each of train, val and test at most, or class folders alone."
        )
    splits = {name: _unwrapped(folder, classes) for name, folder in splits.items()}
    unlabelled = [
        name
        for name, folder in splits.items()
        if name != "train" and "train" in splits and all(map(_split_name, visible(folder)[0]))
        if not any(class_name(each) in _names_in(splits["train"]) for each in visible(folder)[0])
    ]
    notes = [f"{splits.pop(name)} has no class folders, so it is skipped." for name in unlabelled]
    return splits, notes


def class_folders(folder: Path) -> list[Path]:
    """The folders in a split, which must hold nothing else."""
    folders, loose = visible(folder)
    if loose:
        raise ValueError(f"{loose[0]} is in no class folder. Give each class a folder of its own.")
    if not folders:
        raise ValueError(f"{folder} has no class folders.")
    return folders


def class_name(folder: Path) -> str:
    """macOS stores accents apart from their letters; the name is the same either way."""
    return unicodedata.normalize("NFC", folder.name)


def _split_name(folder: Path) -> str:
    """Which split a folder is, if any.

    >>> [_split_name(Path(each)) for each in ("seg_test", "TrainSet", "val2017", "test_tube")]
    ['test', 'train', 'validation', '']
    """
    for name, words in _SPLIT_WORDS.items():
        if re.fullmatch(rf"(.*[\W_])?({words}){_FILLER}", folder.name.lower()):
            return name
    return ""


def _unwrapped(folder: Path, classes: Collection[str]) -> Path:
    """Step through folders that hold nothing but one more, as unzipping leaves them."""
    folders, loose = visible(folder)
    if loose or len(folders) != 1 or class_name(only := folders[0]) in classes:
        return folder
    if _split_name(only) not in ("", _split_name(folder)) or only.resolve() == folder.resolve():
        return folder
    inner, images = visible(only)
    return _unwrapped(only, classes) if inner and not images else folder


def _names_in(folder: Path) -> set[str]:
    return {class_name(each) for each in visible(folder)[0]}


def _refuse_unclear_roles(folders: list[Path]) -> None:
    """Folders that hold the same two or more folders may be splits as well as classes."""
    inside = {each: names for each in folders if len(names := _names_in(each)) > 1}
    for first, second in itertools.combinations(inside, 2):
        if len(shared := sorted(inside[first] & inside[second])) > 1:
            raise ValueError(
                f"{first} and {second} both hold the folders {shared[0]} and {shared[1]}, so it is "
                "unclear which are the classes. If the outer ones are splits, name them train, "
                "val and test. If they are the classes, set the data option `nested` to true."
            )
