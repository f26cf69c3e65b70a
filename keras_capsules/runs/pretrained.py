"""The runs that come with the package."""

from pathlib import Path

import keras

from keras_capsules._checks import check_choice, suggestion
from keras_capsules._types import StrPath
from keras_capsules.runs.folder import MODEL, RECORD, RunFolder

PRETRAINED = Path(__file__).parents[1] / "pretrained"


def list_pretrained() -> list[str]:
    """The names that `load_pretrained` takes, and that stand for a run anywhere."""
    return sorted(record.parent.name for record in PRETRAINED.glob(f"*/{RECORD}"))


def load_pretrained(name: str) -> keras.Model:
    """A trained model from the package: pixels from 0 to 255 in, probabilities out.

    `load_run(name)` gives it with its class names, and can read image files.

    >>> load_pretrained("entropy_capsnet_mnist").input_shape
    (None, 28, 28, 1)
    """
    check_choice("pretrained model", name, list_pretrained())
    return RunFolder(PRETRAINED / name).read_model(MODEL)


def find_run(run: StrPath) -> RunFolder:
    """The folder of a run, or of a pretrained model. The user's own run of that name wins."""
    folder = RunFolder(Path(run))
    if folder.replacement.is_finished():
        return folder.replacement
    if not isinstance(run, str) or folder.holds_run():
        return folder
    if run in list_pretrained():
        return RunFolder(PRETRAINED / run)
    if run.startswith("entropy_") and not folder.path.exists():  # most likely a mistyped name
        hint = suggestion(run, list_pretrained())
        raise ValueError(f"{run} is not a run, nor a pretrained model. {hint}")
    return folder


def reference_to(path: Path) -> str:
    """What `find_run` finds that run by, from any folder and after the package has moved."""
    return path.name if path.parent == PRETRAINED else str(path.resolve())
