"""The files of a run. Each is replaced whole or not at all."""

import json
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import keras
import numpy as np

from keras_capsules._figures import LEGEND
from keras_capsules._files import atomically, write_table
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.splits import SPLITS, Data
from keras_capsules.tasks.targets import listed_classes, named_classes

FORMAT_VERSION = 2

RECORD = "run.json"
MODEL = "model.keras"
START = "start.keras"
DECODER = "decoder.keras"
CHECKPOINT = "checkpoint.npz"
MANIFEST = "manifest.npz"
STORED_FEATURES = "features.bin"
GALLERY = "gallery.npz"
HISTORY = "history.csv"
FILE_LIST = "splits.csv"
CURVES = "curves.png"
CONFUSION = "confusion.png"
TEMPORARY = (CHECKPOINT, START, STORED_FEATURES)
RESULTS = (MODEL, DECODER, GALLERY, CURVES, CONFUSION, LEGEND)
"""What a run may write after its last step."""
FILES = (*TEMPORARY, *RESULTS, MANIFEST, HISTORY, FILE_LIST, RECORD)

REPLACEMENT = ".replacement"
"""The folder inside a run in which the run that overwrites it is trained."""


class RunFolder(NamedTuple):
    """Reads and writes one run's folder."""

    path: Path

    @property
    def replacement(self) -> RunFolder:
        return RunFolder(self.path / REPLACEMENT)

    def holds_run(self) -> bool:
        return (self.path / RECORD).is_file()

    def is_finished(self) -> bool:
        return self.holds_run() and self.read_record()["status"] == "finished"

    def own_files(self) -> set[str]:
        """The names that the run here has written. Any other file is the user's."""
        if not self.holds_run():
            return set()
        record = self.read_record()
        names = set(record.get("files") or _implied_files(record))
        return names - {*TEMPORARY} if record["status"] == "finished" else names

    def check_room(self, names: Collection[str]) -> None:
        """Require that writing those files loses none of the user's."""
        for name in sorted({*names} - self.own_files()):
            if (self.path / name).exists():
                raise FileExistsError(
                    f"{self.path / name} was not written by a run, and this run needs its name. "
                    "Move it away."
                )

    def reserve(self, record: dict[str, Any], names: Collection[str]) -> None:
        """Add files to the run's record, just before they are written."""
        self.check_room(names)
        record["files"] = sorted({*record["files"], *names})
        self.write_record(record)

    def read_record(self) -> dict[str, Any]:
        """`run.json`, which must be one that this package wrote."""
        if not self.holds_run():
            raise ValueError(f"{self.path} is not a run: it has no {RECORD}.")
        foreign = f"{self.path} is not a run: its {RECORD} is damaged, or another program's"
        try:
            record = json.loads((self.path / RECORD).read_text("utf-8-sig"))
            newer = record["format_version"] > FORMAT_VERSION
            missing = {"status", "class_names", "image_shape", "settings"} - record.keys()
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{foreign} ({type(error).__name__}: {error}).") from error
        if newer:
            raise ValueError(f"{self.path} is from a newer keras_capsules. Upgrade to open it.")
        if missing:
            raise ValueError(f"{foreign} (it has no {min(missing)!r}).")
        return record

    def write_record(self, record: dict[str, Any]) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=2)
        with atomically(self.path / RECORD) as partial:
            partial.write_text(text + "\n", "utf-8")

    def read_manifest(self, opened: BinaryIO | None = None) -> Manifest:
        try:
            return Manifest.load(opened or self.path / MANIFEST)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"{self.path / MANIFEST} is missing or damaged, so it is unknown which images "
                "the run has trained on."
            ) from error

    def write_manifest(self, manifest: Manifest, data: Data) -> None:
        """Also lists the files among its images, for people to read."""
        with atomically(self.path / MANIFEST) as partial:
            manifest.save(partial)
        if any((listed := manifest.part(*SPLITS)).paths):
            numbers = (row for each in data.splits.values() for row in listed_classes(each.labels))
            labels = (named_classes(row, data.class_names) for row in numbers)
            rows = (row for row in zip(listed.paths, labels, listed.splits, strict=True) if row[0])
            write_table(self.path / FILE_LIST, ("path", "label", "split"), rows)

    def write_model(self, name: str, model: keras.Model) -> None:
        with atomically(self.path / name) as partial:
            model.save(partial)

    def read_model(self, name: str) -> keras.Model:
        """Safe mode refuses a file that carries code."""
        try:
            return keras.saving.load_model(self.path / name, compile=False, safe_mode=True)
        except (TypeError, KeyError, ValueError, zipfile.BadZipFile) as error:
            reason = str(error).strip().split("\n")[0][:300]
            if isinstance(error, TypeError):
                reason = "import its own layers first, registered with register_keras_serializable."
            raise ValueError(f"Cannot open {self.path / name}: {reason}") from error

    def write_checkpoint(
        self, variables: Sequence[keras.Variable], state: list, best: Sequence[np.ndarray] = ()
    ) -> None:
        """`state` is plain data, and `best` the weights that early stopping would go back to."""
        with atomically(self.path / CHECKPOINT) as partial:
            arrays = [*(each.numpy() for each in variables), *best]
            np.savez(partial, *arrays, state=json.dumps(state))

    def read_checkpoint(self, variables: Sequence[keras.Variable]) -> tuple[list, list] | None:
        """Set the variables from the checkpoint, if there is one, and return the rest of it."""
        path = self.path / CHECKPOINT
        if not path.exists():
            return None
        try:
            with np.load(path, allow_pickle=False) as file:
                for number, variable in enumerate(variables):
                    variable.assign(file[f"arr_{number}"])
                best = [file[f"arr_{number}"] for number in range(len(variables), len(file) - 1)]
                return json.loads(str(file["state"])), best
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged, or from another run: {error}") from error


def _implied_files(record: dict[str, Any]) -> list[str]:
    """The files of a run from before records listed them, as far as its settings tell."""
    settings, source = record["settings"], Path(record["settings"]["data"] or "")
    scored = any(record.get(f"{split}_error", 0) is not None for split in ("validation", "test"))
    written = {
        MANIFEST: record["format_version"] > 1,
        FILE_LIST: source.is_absolute() and source.suffix != ".npz",
        START: record["format_version"] > 1 and settings["start_from"],
        DECODER: settings["recipe"]["decoder_weight"],
        CONFUSION: scored and not record.get("multi_label"),
        LEGEND: False,
        **dict.fromkeys((GALLERY, STORED_FEATURES), settings["model"] == "entropy_photo"),
    }
    return [name for name in FILES if written.get(name, True)]
