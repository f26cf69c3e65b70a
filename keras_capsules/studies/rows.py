"""A study's CSV file, which has one row of text for each run."""

import base64
import csv
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_capsules._files import write_table
from keras_capsules._types import StrPath
from keras_capsules.hardware import has_bfloat16
from keras_capsules.tasks import Report

Row = Mapping[str, Any]


def read_rows(path: StrPath, columns: Sequence[str] = ()) -> list[Row]:
    """The rows of a file, which must have those columns."""
    with Path(path).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        if missing := [each for each in columns if each not in (reader.fieldnames or ())]:
            raise FileExistsError(
                f"{path} is not this command's table of runs, with commas between its columns: "
                f"it has no column {missing[0]!r}. Give another `out`."
            )
        return list(reader)


def add_row(path: Path, row: Row) -> None:
    """Write the file anew, so that an interruption leaves it whole."""
    rows = [*(read_rows(path) if path.exists() else ()), row]
    header = [*{key: None for each in rows for key in each}]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(path, header, ([each.get(key) for key in header] for each in rows))


def machine(record: Row) -> dict[str, Any]:
    """The columns that say where a run was trained."""
    return {"hardware": record["hardware"], "bfloat16": has_bfloat16(), **record["versions"]}


def packed_mistakes(report: Report) -> str:
    """Which images a run got wrong, as short text, so that runs can be paired."""
    wrong = (report.labels != report.predictions).any(axis=1)
    return base64.b64encode(zlib.compress(np.packbits(wrong).tobytes(), 9)).decode()


def unpacked_mistakes(text: str, images: int) -> np.ndarray:
    """The reverse of `packed_mistakes`."""
    try:
        packed = np.frombuffer(zlib.decompress(base64.b64decode(text)), "uint8")
    except (ValueError, zlib.error) as error:
        raise ValueError(f"A run's list of mistakes is damaged: {text[:20]}...") from error
    return np.unpackbits(packed, count=images).astype(bool)
