"""Data from a list of labelled image files, whether folders or a table gave the list."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_capsules.data.images import Framing, on_threads, store_images
from keras_capsules.data.manifest import file_hashes
from keras_capsules.data.sources.request import Offer, Request
from keras_capsules.data.splits import Data, Split
from keras_capsules.tasks.targets import check_class_count, check_picked, encoded, other_classes


class Entry(NamedTuple):
    """One image file."""

    file: Path
    labels: tuple[str, ...]
    split: str = "train"
    group: str = ""


class Listing(NamedTuple):
    """What a source holds, before anything is decoded."""

    source: Path
    """The folder, or the table."""
    entries: list[Entry]
    notes: Sequence[str] = ()

    def picked(self, classes: Sequence[str] | None) -> Listing:
        """Only those classes, and the images that have one of them."""
        if classes is None:
            return self
        cut = (
            each._replace(labels=tuple(name for name in each.labels if name in classes))
            for each in self.entries
        )
        kept = [each for each in cut if each.labels]
        notes = [*self.notes, *other_classes(len(self.entries) - len(kept))]
        return Listing(self.source, kept, notes)


def from_listing(
    listing: Listing,
    image_size: int | Sequence[int] | None = None,
    channels: int | None = None,
    framing: Framing = "stretch",
    classes: Sequence[str] | None = None,
) -> Data:
    """Decode every split, all to one shape."""
    check_picked(classes, {name for each in listing.entries for name in each.labels})
    entries = (listing := listing.picked(classes)).entries
    names = {name for each in entries if each.split == "train" for name in each.labels}
    check_class_count(len(names), str(listing.source))
    class_names = sorted(names, key=lambda name: (int(name) if name.isdecimal() else -1, name))
    example = next((each.file.name for each in entries if len(each.labels) > 1), None)
    several, notes = example is not None, list(listing.notes)
    if several:
        notes.append(
            f"Images such as {example} have several labels, so each class is judged alone."
        )
    whole = _decoded(listing, class_names, several, image_size, channels, framing)
    owners = np.array([each.split for each in entries])
    splits = {name: whole.subset(np.flatnonzero(owners == name)) for name in set(owners)}
    train, test = splits["train"].for_training(), splits.get("test")
    validation = splits.get("validation")
    return Data(train, test, class_names, validation, notes=notes, multi_label=several)


def offer_listing(listing: Listing, name: str, request: Request) -> Offer:
    """Only the split `name` is decoded, and it need not have every class."""
    if not (entries := [each for each in listing.entries if each.split == name]):
        raise ValueError(f"{listing.source} has no image of the run's classes to score.")
    *size, channels = request.image_shape
    targets = request.class_names, request.multi_label
    split = _decoded(listing._replace(entries=entries), *targets, size, channels, request.framing)
    return Offer(name, split, listing.notes)


def read_files(
    root: Path,
    files: Sequence[Path],
    labels: np.ndarray,
    image_size: int | Sequence[int] | None,
    channels: int | None,
    framing: Framing = "stretch",
) -> Split:
    """Decode files, and note where each is, from `root` if it is below that, and what it holds."""
    images = store_images(files, image_size, channels, framing)
    places = (file.relative_to(root) if file.is_relative_to(root) else file for file in files)
    paths = np.array([each.as_posix() for each in places], object)
    hashes = np.array([*on_threads(file_hashes, files)], "uint64")
    return Split(images, labels, paths=paths, file_hashes=hashes)


def root_of(source: Path) -> Path:
    """The folder from which a source's paths start."""
    return source.parent if source.is_file() else source


def _decoded(
    listing: Listing,
    class_names: Sequence[str],
    several: bool,
    image_size: int | Sequence[int] | None,
    channels: int | None,
    framing: Framing,
) -> Split:
    files, labels, _, groups = zip(*listing.entries, strict=True)
    targets = encoded(labels, class_names, several, str(listing.source))
    split = read_files(root_of(listing.source), files, targets, image_size, channels, framing)
    return dataclasses.replace(split, groups=np.array(groups)) if any(groups) else split
