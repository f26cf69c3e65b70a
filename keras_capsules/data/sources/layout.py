"""Which folders of a data set are its splits, and which its classes."""

import itertools
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from keras_capsules.data.listing import find_images, visible

_SPLIT_WORDS = {
    "train": "train|training|trn",
    "validation": "val|valid|validation|validate|dev",
    "test": "test|testing|tst",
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
    named = [each for each in folders if split_name(each)]
    # A class may be called "train" too; but it holds images, where a split holds folders.
    several = len({split_name(each) for each in named}) > 1
    if nested or not (several or any(visible(each)[0] and not visible(each)[1] for each in named)):
        if not (nested or {class_name(each) for each in folders} <= {*classes}):
            _refuse_unclear_roles(folders)
            if len(folders) == 1 and visible(folders[0])[0]:
                class_folders(folders[0])  # names the stray file that made it look like a class
        return {"train": root}, []
    splits = {split_name(each): each for each in named}
    if strays := [each for each in folders if each not in splits.values() and find_images(each)]:
        raise ValueError(
            f"{strays[0]} lies beside the split folders {', '.join(each.name for each in named)}. "
            "Expected one each of train, val and test at most. If they are all classes, set the "
            "data option `nested` to true."
        )
    splits = {name: _unwrapped(folder, classes) for name, folder in splits.items()}
    others = splits.keys() - {"train"} if "train" in splits else ()
    unlabelled = [name for name in sorted(others) if _has_no_labels(splits[name], splits["train"])]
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


def split_name(folder: Path) -> str:
    """Which split a folder is, if any.

    >>> [split_name(Path(each)) for each in ("seg_test", "TrainSet", "val2017", "test_tube")]
    ['test', 'train', 'validation', '']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder.name).lower()
    for name, words in _SPLIT_WORDS.items():
        if re.fullmatch(rf"(.*[\W_])?({words}){_FILLER}", spaced):
            return name
    return ""


def _unwrapped(folder: Path, classes: Collection[str]) -> Path:
    """Step through folders that hold nothing but one more, as unzipping leaves them."""
    folders, loose = visible(folder)
    if loose or len(folders) != 1 or class_name(only := folders[0]) in classes:
        return folder
    if split_name(only) not in ("", split_name(folder)) or only.resolve() == folder.resolve():
        return folder
    inner, images = visible(only)
    return _unwrapped(only, classes) if inner and (split_name(only) or not images) else folder


def _has_no_labels(split: Path, train: Path) -> bool:
    """Whether a split's images lie loose, or in one folder such as `unknown` that is no class."""
    return len(names := _names_in(split)) < 2 and not names & _names_in(train)


def _names_in(folder: Path) -> set[str]:
    return {class_name(each) for each in visible(folder)[0]}


def _refuse_unclear_roles(folders: list[Path]) -> None:
    """Folders that hold the same folders may be splits as well as classes."""
    inside = {each: {*map(str.casefold, _names_in(_unwrapped(each, ())))} for each in folders}
    for first, second in itertools.combinations(filter(inside.get, folders), 2):
        shared, both = inside[first] & inside[second], inside[first] | inside[second]
        fewer = min(len(inside[first]), len(inside[second]))
        if len(shared) > 1 or len(shared) == fewer < len(both):
            raise ValueError(
                f"{first} and {second} both hold the folders {' and '.join(sorted(shared)[:2])}, "
                "so it is unclear which are the classes. If the outer ones are splits, name them "
                "train, val and test. If they are classes, set the data option `nested` to true."
            )
