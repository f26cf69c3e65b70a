"""Finding the image files in a folder."""

from pathlib import Path

_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "icon\r"}
_NOT_IMAGES = {
    *(".aae", ".csv", ".db", ".html", ".ini", ".ipynb", ".json", ".lnk", ".log", ".md", ".py"),
    *(".toml", ".tsv", ".txt", ".url", ".xls", ".xlsx", ".xml", ".xmp", ".yaml", ".yml", ".zip"),
    *("license", "readme"),
}


def visible(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's subfolders and candidate images, without hidden files, litter and notes."""
    entries = sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".")
        and entry.name.lower() not in _LITTER
        and not entry.name.endswith("Zone.Identifier")
    )
    files = [each for each in entries if not each.is_dir()]
    images = [each for each in files if (each.suffix or each.name).lower() not in _NOT_IMAGES]
    return [each for each in entries if each.is_dir() and not _holds_runs(each)], images


def _holds_runs(folder: Path) -> bool:
    """A run may have been written into the folder that it was trained on."""
    records = folder.glob("*/run.json" if folder.name == "runs" else "run.json")
    return any(b'"format_version"' in record.read_bytes() for record in records)


def find_images(path: Path) -> list[Path]:
    """The file itself, or every candidate image below a folder."""
    if not path.is_dir():
        return [path]
    folders, images = visible(path)
    here = path.resolve()
    below = [each for each in folders if not here.is_relative_to(each.resolve())]
    return images + [image for folder in below for image in find_images(folder)]
