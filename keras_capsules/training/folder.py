"""The files of a run. Each is replaced whole or not at all."""

import csv
import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from keras_capsules._files import PARTIAL, as_text, atomically, csv_writer

FORMAT_VERSION = 1

RECORD = "run.json"
MODEL = "model.keras"
DECODER = "decoder.keras"
CHECKPOINT = "checkpoint.npz"
HISTORY = "history.csv"
FILE_LIST = "splits.csv"
CURVES = "curves.png"
CONFUSION = "confusion.png"
_ALL = (CHECKPOINT, MODEL, DECODER, HISTORY, FILE_LIST, CURVES, CONFUSION, RECORD)


class RunFolder:
    """Reads and writes one run's folder."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def new(cls, parent: Path, name: str) -> Self:
        """Create a numbered folder that no other run has, even one started at the same moment."""
        number = 1
        while True:
            try:
                (path := parent / f"{name}-{number}").mkdir(parents=True)
                return cls(path)
            except FileExistsError:
                number += 1

    def holds_run(self) -> bool:
        return (self.path / RECORD).is_file()

    def check_free(self, overwrite: bool) -> None:
        """Require an empty place; or, with `overwrite`, one that holds a run."""
        if self.holds_run():
            if not overwrite:
                raise FileExistsError(
                    f"{self.path} already holds a run. Give another --out, or --resume to go on "
                    "with it, or --overwrite to replace it."
                )
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(not each.name.startswith(PARTIAL) for each in self.path.iterdir())
        ):
            raise FileExistsError(f"{self.path} exists and is not a run. Give another --out.")

    def claim(self, overwrite: bool) -> None:
        """Create the folder, and remove an earlier run's files but no others."""
        self.check_free(overwrite)
        self.path.mkdir(parents=True, exist_ok=True)
        for name in _ALL:
            (self.path / name).unlink(missing_ok=True)

    def read_record(self) -> dict[str, Any]:
        if not self.holds_run():
            raise ValueError(f"{self.path} is not a run: it has no {RECORD}.")
        try:
            record = json.loads((self.path / RECORD).read_text("utf-8-sig"))
            newer = record["format_version"] > FORMAT_VERSION
            missing = {"status", "class_names", "settings"} - record.keys()
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{self.path / RECORD} is damaged: {error}") from error
        if newer:
            raise ValueError(f"{self.path} is from a newer keras_capsules. Upgrade to open it.")
        if missing:
            raise ValueError(f"{self.path / RECORD} is damaged: it has no {min(missing)!r}.")
        return record

    def write_record(self, record: dict[str, Any]) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=2)
        with atomically(self.path / RECORD) as partial:
            partial.write_text(text + "\n")

    def write_table(self, name: str, header: Sequence[str], rows: Iterable[Iterable]) -> None:
        with (
            atomically(self.path / name) as partial,
            partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            write = csv_writer(file)
            for row in (header, *rows):
                write(row)

    def listed(self, paths: Iterable[str], split: str) -> np.ndarray:
        """Which of the image files the run's list has in that split."""
        rows = []
        if (self.path / FILE_LIST).exists():
            with (self.path / FILE_LIST).open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
        found = {row.get("path") for row in rows if row.get("split") == split}
        return np.array([as_text(path) in found for path in paths], bool)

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

    def write_checkpoint(self, variables: Sequence[keras.Variable], state: list) -> None:
        with atomically(self.path / CHECKPOINT) as partial:
            np.savez(partial, *(each.numpy() for each in variables), state=json.dumps(state))

    def read_checkpoint(self, variables: Sequence[keras.Variable]) -> list | None:
        """Set the variables from the checkpoint and return its state, if there is one."""
        path = self.path / CHECKPOINT
        if not path.exists():
            return None
        try:
            with np.load(path, allow_pickle=False) as file:
                for number, variable in enumerate(variables):
                    variable.assign(file[f"arr_{number}"])
                return json.loads(str(file["state"]))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged, or from another run: {error}") from error
