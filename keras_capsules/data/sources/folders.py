"""Data from folders of images, one folder for each class."""

from collections.abc import Mapping
from pathlib import Path

from keras_capsules.data.listing import find_images
from keras_capsules.data.sources.files import Entry, Listing
from keras_capsules.data.sources.layout import class_folders, class_name, split_folders
from keras_capsules.data.sources.request import SCORED_FIRST, Request


def list_folder(root: Path, nested: bool = False) -> Listing:
    """List class folders, which are either in `root` or in its `train`, `val` and `test`."""
    folders, notes = split_folders(root, nested)
    if "train" not in folders:
        raise ValueError(f"{root} has no train folder beside its {' and '.join(folders)} folder.")
    return Listing(root, _entries(folders), notes)


def list_scored_folder(root: Path, request: Request, nested: bool = False) -> Listing:
    """Only the split that is scored is looked into."""
    folders, notes = split_folders(root, nested, request.class_names)
    name = next(name for name in SCORED_FIRST if name in folders)
    return Listing(root, _entries({name: folders[name]}), notes)


def _entries(folders: Mapping[str, Path]) -> list[Entry]:
    entries = []
    for split, folder in folders.items():
        for class_folder in class_folders(folder):
            if not (found := find_images(class_folder)):
                raise ValueError(f"The class folder {class_folder} has no images.")
            entries += [Entry(file, (class_name(class_folder),), split) for file in found]
    return entries
