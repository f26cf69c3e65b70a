"""The runs that come with the package."""

from pathlib import Path

from keras_capsules._checks import suggestion
from keras_capsules._types import StrPath
from keras_capsules.runs.folder import RECORD, RunFolder

PRETRAINED = Path(__file__).parents[1] / "pretrained"


def list_pretrained() -> list[str]:
    """List the models that come with the package. Each name stands for a run anywhere.

    >>> kc.list_pretrained()
    ['entropy_capsnet_mnist', 'entropy_compact_cifar10', 'entropy_compact_smallnorb']
    """
    return sorted(record.parent.name for record in PRETRAINED.glob(f"*/{RECORD}"))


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
