"""Taking a folder for training, without losing what is in it."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from keras_capsules._files import PARTIAL, atomically
from keras_capsules.runs.folder import FILE_LIST, FILES, MANIFEST, RECORD, START, RunFolder

LOCK = ".lock"


def new_folder(name: str) -> RunFolder:
    """Create a folder in `runs` that no other run has, even one started at the same moment."""
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := Path("runs", f"{name}-{number}")).mkdir(parents=True)
            break
    return RunFolder(path)


def latest(folder: RunFolder) -> RunFolder | None:
    """The run that was last started in a folder, which is the one to resume."""
    return next((each for each in (folder.replacement, folder) if each.holds_run()), None)


def check_free(folder: RunFolder, overwrite: bool) -> None:
    """Require an empty place; or, with `overwrite`, one that holds a run of ours."""
    path = folder.path
    if folder.holds_run():
        try:
            folder.read_record()
        except ValueError as error:
            raise FileExistsError(f"{error} Give another `out`.") from error
        if not overwrite:
            raise FileExistsError(
                f"{path} already holds a run. Give another `out`, or `resume=True` to go on with "
                "it, or `overwrite=True` to replace it."
            )
    elif path.exists():
        ours = [path / name for name in (LOCK, *_left_behind(folder))]
        if not path.is_dir() or {*path.iterdir()} - {*path.glob(f"{PARTIAL}*"), *ours}:
            raise FileExistsError(f"{path} exists and is not a run. Give another `out`.")


@contextlib.contextmanager
def claim(folder: RunFolder, resumed: RunFolder | None, overwrite: bool) -> Iterator[RunFolder]:
    """Lock a folder, and give the place to train in.

    A run that overwrites another is trained inside it, and takes its place only once finished.
    """
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder.path / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        message = f"{folder.path} is in use: another run is training in it. Give another `out`."
        raise FileExistsError(message) from None
    with lock:
        # Look again: another run may have ended here before we held the lock.
        if resumed and (resumed != latest(folder) or resumed.is_finished()):
            raise FileExistsError(f"Another run has just changed {folder.path}. Try again.")
        if resumed is None:
            check_free(folder, overwrite)
            _settle(folder)
            shutil.rmtree(folder.replacement.path, ignore_errors=True)
            if not folder.holds_run():
                for name in _left_behind(folder):
                    (folder.path / name).unlink(missing_ok=True)
        place = resumed or (folder.replacement if folder.holds_run() else folder)
        place.path.mkdir(exist_ok=True)
        try:
            yield place
        finally:
            _settle(folder)


def _left_behind(folder: RunFolder) -> tuple[str, ...]:
    """A run that was killed before it wrote its record leaves its lock, and then its manifest."""
    with contextlib.suppress(ValueError):
        if (folder.path / LOCK).exists() and (folder.path / MANIFEST).exists():
            folder.read_manifest()
            return START, FILE_LIST, MANIFEST
    return ()


def _settle(folder: RunFolder) -> None:
    """Put a finished replacement in its place. It stays whole, and is what opens, until then."""
    new = folder.replacement
    if not new.is_finished():
        return
    old = folder.own_files()
    for name in FILES:
        if (new.path / name).exists():
            with atomically(folder.path / name) as partial:
                shutil.copyfile(new.path / name, partial)
        elif name in old:
            (folder.path / name).unlink(missing_ok=True)
    (new.path / RECORD).unlink()
    shutil.rmtree(new.path)
