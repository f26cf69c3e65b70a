"""Which images a run, and so its model, has seen."""

import contextlib
import functools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras

from keras_capsules.data import Split
from keras_capsules.data.manifest import EARLIER, Manifest
from keras_capsules.runs import format_1
from keras_capsules.runs.folder import MANIFEST, RunFolder
from keras_capsules.runs.pretrained import find_run


class History(NamedTuple):
    """A run's manifest, and notes on what it may lack."""

    manifest: Manifest
    unchecked: list[str]

    def inherited(self) -> History:
        """What a run that starts from this one counts as trained on."""
        trained = self.manifest.part("train", EARLIER).moved(True, EARLIER)
        return self._replace(manifest=trained)


_ORIGINS: weakref.WeakKeyDictionary[keras.Model, RunFolder | Callable[[], History]] = (
    weakref.WeakKeyDictionary()
)


def remember(model: keras.Model, history: History) -> None:
    """Note what a model has been trained on."""
    _ORIGINS[model] = lambda: history


def tie_to_run(model: keras.Model, folder: RunFolder, record: dict[str, Any]) -> None:
    """Give a model its run's history, unless it has one. Predicting needs none, so none is read.

    The manifest is held open, so that it is still there after the run is replaced or removed.
    """
    if model in _ORIGINS:
        return
    _ORIGINS[model] = folder
    with contextlib.suppress(OSError):  # format 1 has none; otherwise scoring will refuse
        file = (folder.path / MANIFEST).open("rb")
        weakref.finalize(model, file.close)
        written = os.fstat(file.fileno()).st_mtime_ns

        def read() -> History:
            if os.fstat(file.fileno()).st_mtime_ns != written:
                raise ValueError(f"{file.name} has changed. Open the run again.")
            file.seek(0)
            return History(folder.read_manifest(file), record["unchecked"])

        _ORIGINS[model] = functools.cache(read) if record["format_version"] > 1 else folder


def history_of(model: keras.Model, at_hand: Sequence[Split] = ()) -> History:
    """What a model has seen. That is nothing, unless it came from `train` or from a run."""
    origin = _ORIGINS.get(model, lambda: History(Manifest.of_paths([], "train"), []))
    return origin() if callable(origin) else read_history(origin, at_hand)


def read_history(
    folder: RunFolder, at_hand: Sequence[Split] = (), visited: Sequence[RunFolder] = ()
) -> History:
    """As the run stored it; or for format 1, from what is left of its data and its earlier runs."""
    record = folder.read_record()
    if record["format_version"] > 1:
        return History(folder.read_manifest(), record["unchecked"])
    manifest, notes = format_1.manifest(folder, record, at_hand)
    if not (start := record["settings"]["start_from"]):
        return History(manifest, notes)
    if not (earlier := find_run(start)).holds_run() or earlier in visited:
        note = f"It started from {start}, which is gone, so overlap with that could not be checked."
        return History(manifest, [*notes, note])
    before = read_history(earlier, at_hand, [*visited, earlier]).inherited()
    return History(Manifest.joined(manifest, before.manifest), [*notes, *before.unchecked])
