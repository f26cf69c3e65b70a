"""Data from a CSV file of `path,label`, with optional `split` and `group` columns."""

import collections
import contextlib
import csv
import functools
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_capsules._files import as_text
from keras_capsules.data.sources.files import Entry, Listing
from keras_capsules.data.sources.layout import split_name

_COLUMNS = {
    **dict.fromkeys(("path", "filepath", "file", "filename", "image", "imagepath"), "path"),
    **dict.fromkeys(("label", "labels", "class", "classes"), "label"),
    **dict.fromkeys(("split", "set", "subset"), "split"),
    "group": "group",
}
MAX_TITLE_LINES = 100
_MISSING = (
    "",
    "?",
    "\\n",
    "na",
    "nan",
    "null",
    "n/a",
    "<na>",
    "#n/a",
    "#ref!",
    "#value!",
    "#name?",
    "#div/0!",
)


def list_table(table: Path) -> Listing:
    """An image has several labels if they stand in one cell, as `a;b`, or on several rows."""
    found: dict[Path, Entry] = {}
    sides: dict[str, str] = {}
    for line, row in _rows(table):
        try:
            new = _entry(table.parent, row)
            old = found.setdefault(new.file, new)
            if (old.split, old.group) != (new.split, new.group):
                raise ValueError(f"{row['path']} has another split or group further up.")
            if new.group and sides.setdefault(new.group, new.split) != new.split:
                raise ValueError(
                    f"the group {row['group']!r} is in both {sides[new.group]} and {new.split}. "
                    "Keep it on one side, or remove the split column."
                )
        except ValueError as error:
            raise ValueError(f"{table}, line {line}: {error}") from None
        found[new.file] = new._replace(labels=tuple(sorted({*old.labels, *new.labels})))
    if not (entries := sorted(found.values())):  # so that the order of the rows changes nothing
        raise ValueError(f"{table} has no rows below its header.")
    _check_spellings(table, {name for each in entries for name in each.labels})
    return Listing(table, entries)


def _rows(table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its line. The header decides the separator."""
    try:
        text = table.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{table} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    for separator in ",;\t|":
        read = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
        lines = io.StringIO(text).readlines()
        for start, line in enumerate(lines[:MAX_TITLE_LINES], start=1):
            titles = [*map(_plain, next(read([line]), []))]
            if {"path", "label"} <= {*map(_column, titles)}:
                return _below(table, titles, read(lines[start:], strict=True), start)
    raise ValueError(f"{table} needs a header with the columns path and label.")


def _column(title: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\W_]|\d+$", "", title.lower()))


def _below(
    table: Path, titles: list[str], reader: Any, start: int
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under a header. No cell is passed over unless its column has a title."""
    header, line = [*map(_column, titles)], start + 1
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"{table} has two columns for the {twice[0]}. Join them, or rename one.")
    width = max(number for number, title in enumerate(titles, start=1) if title)
    try:
        for cells in reader:
            if any((row := [*map(_plain, cells)])[width:]):
                raise ValueError(f"{table}, line {line}: more cells than the header has.")
            if any(row) and row != titles:
                filled = zip(header, row + [""] * len(header), strict=False)
                yield line, {name: cell for name, cell in filled if name}
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{table}, line {line}: a quote is not closed ({error}).") from None


def _plain(cell: str) -> str:
    """Without the quote that keeps a spreadsheet from running it, which we write too."""
    cell = cell.strip()
    return cell[1:] if cell and as_text(cell[1:]) == cell else cell


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    path = row["path"].replace("\\", "/")
    spellings = (path, *(unicodedata.normalize(form, path) for form in ("NFC", "NFD")))
    files = (Path(os.path.normpath(folder / each)) for each in spellings)
    if (file := next(filter(Path.is_file, files), None)) is None:
        raise ValueError(f"there is no file {path!r}. Paths start from {folder}.")
    parts = re.split("[;|]", unicodedata.normalize("NFC", row["label"]))
    labels = tuple(" ".join(each.split()) for each in parts if each.strip().lower() not in _MISSING)
    if not labels:
        given = f", since {row['label']!r} marks a missing one" if row["label"] else ""
        raise ValueError(f"{path} has no label{given}. Give it one, or remove the row.")
    if not (split := split_name(Path(row.get("split", "train")))):
        raise ValueError(f"the split must be train, val or test. It is {row['split']!r}.")
    if "group" in row and row["group"].lower() in _MISSING:
        raise ValueError(f"{path} has no group. Give it one, which may be its own.")
    return Entry(file, labels, split, _same(row.get("group", "")))


def _same(cell: str) -> str:
    """What all spellings of a name or a whole number have in common.

    >>> _same("101"), _same("1.01e+02"), _same("1.10"), _same("Toy  A")
    ('101', '101', '1.10', 'toy a')
    """
    with contextlib.suppress(ValueError):
        if not cell.isdecimal() and float(cell).is_integer():
            return str(int(float(cell)))
    return str(int(cell)) if cell.isdecimal() else " ".join(cell.casefold().split())


def _check_spellings(table: Path, names: set[str]) -> None:
    """Refuse what would silently become a class of its own."""
    first: dict[str, str] = {}
    listed = collections.Counter(part.strip() for name in names for part in {*name.split(",")})
    for name in sorted(names):
        if (other := first.setdefault(_same(name), name)) != name:
            raise ValueError(f"{table} has both {other!r} and {name!r}. Spell a class one way.")
        by_commas = "," in name and any(listed[part.strip()] > 1 for part in name.split(","))
        by_spaces = " " in name and {*name.split()} <= names
        if by_commas or by_spaces or name.startswith(("['", '["')):
            raise ValueError(f"{table} has the label {name!r}. Put ; between several labels.")
