"""The way into training."""

import contextlib
import functools
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from keras_capsules._types import StrPath
from keras_capsules.data import Data
from keras_capsules.hardware import gpu_names
from keras_capsules.training.changes import Changes
from keras_capsules.training.fingerprints import first_difference
from keras_capsules.training.folder import MODEL, RunFolder
from keras_capsules.training.loop import Loop
from keras_capsules.training.plan import make_plan
from keras_capsules.training.progress import Display
from keras_capsules.training.recipe import Recipe
from keras_capsules.training.run import Run, load_run
from keras_capsules.training.trainer import Trainer


def train(
    data: Data | StrPath | None = None,
    model: str | keras.Model | None = None,
    recipe: Recipe | StrPath | None = None,
    out: StrPath | None = None,
    seed: int | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    start_from: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    verbose: bool = True,
) -> Run:
    """Train a model with `fit`, score it, and write the run's folder.

    Args:
        data: What `load_data` takes or returns. By default the bundled MNIST sample.
        model: A catalogue name, or your own model from raw pixels to class scores, which is
            trained in place. By default `entropy_capsnet` for MNIST and otherwise
            `entropy_compact`.
        recipe: A `Recipe`, its name or a TOML file. By default the model's quick recipe.
        out: The run's folder. By default a new one in `runs`.
        seed: Fixes the starting weights, the validation share, the order and the augmentation.
            By default 0.
        preset: The model's preset. By default the data set's, if the model has one of that name.
        settings: Changes such as `{"epochs": 3, "augment.flip": True}` to the recipe,
            `{"model.num_types": 8}` to the model and `{"data.image_size": 96}` to the data.
        start_from: An earlier run or a pretrained model's name, to be trained further. If the
            classes differ, its class layers start afresh.
        resume: Goes on from the last checkpoint in `out`. What is not given is as it was, and
            what has changed is refused.
        overwrite: Replaces a run in `out`.
        verbose: Shows progress and a summary.

    Raises:
        TrainingDiverged: The loss stopped being finite. The last good checkpoint is kept.
    """
    if resume and (out is None or overwrite):
        raise ValueError("--resume needs the run's folder as --out, and excludes --overwrite.")
    if start_from and out is not None and Path(start_from).resolve() == Path(out).resolve():
        raise ValueError("--out must differ from --from, or a crash would lose the earlier model.")
    folder = RunFolder(Path(out)) if out is not None else None
    record = folder.read_record() if folder and resume and folder.holds_run() else {}
    if folder and not record:
        folder.check_free(overwrite)
    saved = record.get("settings", {})
    if saved:  # settings that are newer than the run were at their defaults
        saved = saved | {"recipe": Recipe.model_validate(saved["recipe"]).model_dump()}
    changes = Changes.of(settings or {})

    with _all_gpus(model):
        plan = make_plan(data, model, recipe, seed, preset, changes, start_from, saved)
        display = Display(verbose)
        if folder and record:
            if change := first_difference(saved, plan.settings):
                raise ValueError(f"Cannot resume {folder.path}: {change}.")
            if record["status"] == "finished":
                display.summary(record, folder.path)
                return load_run(folder.path)
        if isinstance(model, keras.Model) or any(map(callable, changes.model.values())):
            _check_savable(plan.model, display)
        trainer = Trainer(plan)  # the last step that can refuse the arguments; now we may write
        if folder is None:
            folder = RunFolder.new(Path("runs"), plan.model.name)
        elif not record:
            folder.claim(overwrite)
        try:
            with display:
                record = Loop(plan, trainer, folder, display).run()
        except (KeyboardInterrupt, OSError) as error:
            error.add_note(f"Go on with: keras-capsules train --resume --out {folder.path}")
            raise
    display.summary(record, folder.path)
    return Run(folder.path, plan.model, folder.read_record())


def _all_gpus(model: object) -> contextlib.AbstractContextManager:
    """A scope that mirrors new variables over several GPUs, unless the user has made a choice."""
    import tensorflow as tf

    chosen = isinstance(model, keras.Model) or tf.distribute.has_strategy()
    if chosen or keras.backend.backend() != "tensorflow" or len(gpu_names()) < 2:
        return contextlib.nullcontext()
    return _mirrored_strategy().scope()


@functools.cache
def _mirrored_strategy() -> Any:
    """One for the process: the collectives of a second would clash with those of the first."""
    import tensorflow as tf

    return tf.distribute.MirroredStrategy()


def _check_savable(model: keras.Model, display: Display) -> None:
    """Find out now, rather than after training, if a user's model cannot be saved or opened."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch))
        folder.write_model(MODEL, model)
        try:
            folder.read_model(MODEL)
        except ValueError:
            display.say(
                "Warning: this run will open only where the model's own layers and functions are "
                "registered with keras.saving.register_keras_serializable, and never with a lambda."
            )
