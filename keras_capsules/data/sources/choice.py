"""Which source a name or a path means, and the one way into each."""

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from keras_capsules._checks import check_choice
from keras_capsules._types import StrPath
from keras_capsules.config.options import typed
from keras_capsules.data.images import Framing, Survey, survey
from keras_capsules.data.listing import visible
from keras_capsules.data.sources.affine_digits import affine_digits
from keras_capsules.data.sources.arrays import from_npz, offer_npz
from keras_capsules.data.sources.files import Listing, from_listing, offer_listing
from keras_capsules.data.sources.folders import list_folder, list_scored_folder
from keras_capsules.data.sources.multimnist import multimnist
from keras_capsules.data.sources.public import from_tfds
from keras_capsules.data.sources.request import SCORED_FIRST, Offer, Request
from keras_capsules.data.sources.table import list_table
from keras_capsules.data.sources.viewpoints import VIEWS, novel_views
from keras_capsules.data.splits import Data, Split
from keras_capsules.tasks.targets import check_class_count, check_picked, class_numbers

SAMPLE, AFFINE = "mnist_sample", "mnist_affine"
_VIEWPOINTS = {f"smallnorb_{pose}": pose for pose in VIEWS}
MADE_FROM = {SAMPLE: "mnist", AFFINE: "mnist"} | dict.fromkeys(_VIEWPOINTS, "smallnorb")
"""The data set whose presets suit each of these sources."""
_KINDS = {SAMPLE: "sample", AFFINE: "affine", "multimnist": "multimnist"}
_KINDS |= dict.fromkeys(_VIEWPOINTS, "viewpoint")
_SAMPLE_FILE = Path(__file__).parents[1] / "mnist_sample.npz"

_Size = int | tuple[int, int]
_Classes = list[str | int] | str | int
_FILES = {"image_size": _Size, "channels": int, "framing": Framing, "classes": _Classes}
_ARRAYS = {"cameras": int, "classes": _Classes}
_OPTIONS: dict[str, dict[str, Any]] = {
    "sample": _ARRAYS,
    "multimnist": {"digits": str | Path, "shift": int, "test_pairs": int, "data_dir": str | Path},
    "affine": {"digits": str | Path, "data_dir": str | Path},
    "viewpoint": _ARRAYS | {"toys": str | Path, "data_dir": str | Path},
    "folder": _FILES | {"nested": bool},
    ".csv": _FILES,
    ".npz": _ARRAYS,
    "tensorflow-datasets": _ARRAYS | {"data_dir": str | Path, "image_size": _Size},
}


def load_data(source: StrPath | None = None, **options: Any) -> Data:
    """Load a data set's splits. What the source holds that is not used is named in a warning.

    Args:
        source: A folder of class folders, a `.csv` file of paths and labels, an `.npz` file, a
            tensorflow-datasets name or `"multimnist"`. By default, the bundled 5,000 training and
            1,000 test MNIST digits. `"smallnorb_azimuth"`, `"smallnorb_elevation"` and
            `"mnist_affine"` have a `novel` split beside their familiar `test` split.
        **options: `data_dir`, a folder of the original files, spares tensorflow-datasets its
            download. `image_size`, `channels` and `framing` say how image files are decoded, and
            `nested` that a folder's folders are classes whatever they hold. `classes` picks some of
            the classes by name. `cameras=1` keeps smallNORB's first camera. `digits` (any source;
            `"mnist"` by default), `shift` and `test_pairs` shape MultiMNIST, and `digits` also
            `"mnist_affine"`. `toys` is an `.npz` of smallNORB with its poses, in place of the
            download.

    Returns:
        The `Data`.

    >>> data = kc.load_data()
    >>> len(data.train), len(data.test), data.image_shape
    (5000, 1000, (28, 28, 1))
    """
    data = Source.find(source).load(options)
    for note in data.notes:
        warnings.warn(note, stacklevel=2)
    return data


class Source(NamedTuple):
    """A name or an absolute path, and which kind of source it is."""

    name: str
    kind: str

    @classmethod
    def find(cls, source: StrPath | None) -> Self:
        name = SAMPLE if source is None else os.fspath(source)
        path = Path(name).expanduser()
        if name in _KINDS:
            return cls(name, _KINDS[name])
        # A folder called "mnist" that holds only the original files does not hide that name.
        if path.is_dir() and (visible(path)[0] or name not in ("mnist", "smallnorb", "cifar10")):
            return cls(str(path.resolve()), "folder")
        if path.is_file():
            if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
                raise ValueError(f"{name} is a workbook. Save it as CSV in UTF-8.")
            table = path.suffix.lower() in (".csv", ".tsv", ".txt")
            return cls(str(path.resolve()), ".csv" if table else ".npz")
        like_a_path = name.endswith((".npz", ".csv", "/")) or name.startswith((".", "/"))
        if like_a_path or isinstance(source, os.PathLike):
            raise ValueError(f"There is no file or folder at {name}.")
        return cls(name, "tensorflow-datasets")

    @property
    def has_files(self) -> bool:
        """Whether its images are files, which are decoded to a shape of our choice."""
        return self.kind in ("folder", ".csv")

    def survey(self, options: Mapping[str, Any]) -> Survey | None:
        """The size and channels of a user's own images. A public data set is not looked at."""
        if self.has_files:
            known = {key: options[key] for key in options.keys() & _OPTIONS[self.kind].keys()}
            listing = self._listing(known := self._checked(known))
            entries = listing.picked(known.get("classes")).entries or listing.entries
            found = survey([each.file for each in entries])
            return found._replace(channels=known.get("channels", found.channels))
        return from_npz(Path(self.name)).survey if self.kind == ".npz" else None

    def load(self, options: Mapping[str, Any]) -> Data:
        """All of its splits."""
        options = self._checked(options)
        data_dir = options.pop("data_dir", None)  # needed once, so not among those that are kept
        if data_dir is not None and not (data_dir := Path(data_dir).expanduser()).is_dir():
            raise ValueError(f"The data folder {data_dir} does not exist.")
        rest = {key: options[key] for key in options.keys() - {"cameras", "digits", "nested"}}
        classes = rest.pop("classes", None)
        published = self.kind in ("sample", "tensorflow-datasets")
        if self.kind == "sample":
            data = from_npz(_SAMPLE_FILE)
        elif self.kind in ("multimnist", "affine"):
            digits = Source.find(options.get("digits", "mnist"))
            options |= {"digits": digits.name} if "digits" in options else {}
            single = digits.load({"data_dir": data_dir})
            data = affine_digits(single) if self.kind == "affine" else multimnist(single, **rest)
            published = single.published
        elif self.kind == "viewpoint":
            toys = Source.find(Path(options["toys"])).name if "toys" in options else None
            options |= {"toys": toys} if toys else {}
            found = Path(toys) if toys else None, data_dir and data_dir.resolve()
            data, published = novel_views(_VIEWPOINTS[self.name], *found), not toys
        elif self.has_files:
            data = from_listing(self._listing(options), classes=classes, **rest)
        elif self.kind == ".npz":
            data = from_npz(Path(self.name))
        else:
            data = from_tfds(self.name, data_dir and data_dir.resolve(), **rest)
        if classes is not None and not self.has_files:
            data = _picked(data, classes)
        splits: dict[str, Any] = {
            name: _first_cameras(split, options.get("cameras"))
            for name, split in data.splits.items()
        }
        data = dataclasses.replace(data, **splits, source=self.name, options=options)
        object.__setattr__(data, "published", published)
        return data

    def offer(self, request: Request, options: Mapping[str, Any]) -> Offer:
        """The one split that a trained model is scored on. The option `split` may name it."""
        options = dict(options)
        wanted, options = options.pop("split", None), self._checked(options)
        if not (self.has_files or self.kind == ".npz"):
            return offer_data(self.load(options), request.class_names, wanted)
        if wanted:
            raise ValueError(f"`split` is for a data set with a name, and {self.name} is a path.")
        if self.has_files:
            listing = self._listing(options, request)
            name = min({each.split for each in listing.entries}, key=SCORED_FIRST.index)
            return offer_listing(listing.picked(options.get("classes")), name, request)
        offer = offer_npz(Path(self.name), request, options.get("classes"))
        return offer._replace(split=_first_cameras(offer.split, options.get("cameras")))

    def _listing(self, options: Mapping[str, Any], request: Request | None = None) -> Listing:
        path, nested = Path(self.name), options.get("nested", False)
        if self.kind == ".csv":
            return list_table(path)
        return list_scored_folder(path, request, nested) if request else list_folder(path, nested)

    def _checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in options.items() if value is not None}
        try:
            checked = typed("data", given, _OPTIONS[self.kind])
        except ValueError as error:
            raise ValueError(f"{self.name} is {self.kind} data. {error}") from None
        if "classes" in checked:
            checked["classes"] = [*map(str, np.ravel(checked["classes"]))]
        return checked


def offer_data(data: Data, class_names: Sequence[str], name: str | None = None) -> Offer:
    """The split of loaded data to score, with its classes numbered as in `class_names`."""
    if name is not None:
        check_choice("split", name, [each for each in data.splits if each != "train"])
    name = name or next(name for name in SCORED_FIRST if name in data.splits)
    split, numbers = data.splits[name], class_numbers(data.class_names, class_names, "The data")
    if split.labels.ndim == 1:
        labels = numbers[split.labels.astype(int)]
    else:
        labels = split.labels @ np.equal.outer(numbers, np.arange(len(class_names)))
    split = dataclasses.replace(split, labels=labels)
    notes = [*data.notes, *filter(None, [data.caveat])]
    return Offer(name, split, notes, data.published and name != "train")


def _picked(data: Data, classes: Sequence[str]) -> Data:
    """Only the images of those classes, which are numbered anew."""
    check_picked(classes, data.class_names)
    kept = np.flatnonzero(np.isin(data.class_names, classes))
    check_class_count(len(kept), "The data option `classes`")
    splits: dict[str, Any] = {}
    for name, split in data.splits.items():
        part = split.subset(np.flatnonzero(np.isin(split.labels, kept)))
        splits[name] = dataclasses.replace(part, labels=np.searchsorted(kept, part.labels))
    splits = {name: split or None for name, split in splits.items()}
    return dataclasses.replace(data, **splits, class_names=[data.class_names[n] for n in kept])


def _first_cameras(split: Split, cameras: int | None) -> Split:
    if cameras is None:
        return split
    if split.image_shape[2] != 2 or cameras not in (1, 2):
        raise ValueError(
            f"`cameras` is 1 or 2, for stereo images. Received {cameras!r}, "
            f"for images of shape {split.image_shape}."
        )
    return dataclasses.replace(split, images=np.asarray(split.images)[..., :cameras].copy())
