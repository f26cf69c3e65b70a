"""One run of a study."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from keras_capsules._types import StrPath
from keras_capsules.data import Data
from keras_capsules.runs import Run
from keras_capsules.runs.folder import RunFolder
from keras_capsules.studies.rows import Row
from keras_capsules.training import TrainingDiverged, train


def run_once(
    data: Data | StrPath, out: Path, seed: int, measure: Callable[[Run], Row], **arguments: Any
) -> Row:
    """Train or resume a run, and keep nothing of it in memory. One that diverges is a result too.

    Args:
        data: As for `train`, like `out`, `seed` and the other `arguments`.
        measure: Gives more facts about a run that has finished.

    Returns:
        The run's record, with those facts.
    """
    facts: Row = {}
    with contextlib.suppress(TrainingDiverged):
        facts = measure(train(data, out=out, seed=seed, resume=True, **arguments))
    release_models()
    return RunFolder(out).read_record() | dict(facts)


def release_models() -> None:
    """Free the graphs that Keras and TensorFlow have cached, but keep the user's precision."""
    policy = keras.config.dtype_policy()
    keras.utils.clear_session(free_memory=True)
    keras.config.set_dtype_policy(policy)
