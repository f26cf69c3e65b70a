"""Writing files safely."""

import contextlib
import csv
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

PARTIAL = ".partial-"


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` once it is whole and on the disk."""
    partial = path.with_name(PARTIAL + path.name)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable]) -> None:
    """Write a CSV file whole or not at all."""
    with (
        atomically(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write = csv_writer(file)
        for row in (header, *rows):
            write(row)


def csv_writer(file: TextIO) -> Callable[[Iterable[Any]], None]:
    """A function that writes a row, whose text stays text."""
    writer = csv.writer(file, lineterminator="\n")
    return lambda row: writer.writerow(map(as_text, row))


def as_text(cell: Any) -> Any:
    """Text that a spreadsheet would run gets a leading quote."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
