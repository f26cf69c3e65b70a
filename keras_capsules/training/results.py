"""What a run writes before its first step, and after its last."""

import shutil
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import keras

from keras_capsules._figures import save_figure, save_legend
from keras_capsules.hardware import describe_device, library_versions
from keras_capsules.runs import folder as files
from keras_capsules.runs.plots import plot_confusion, plot_curves
from keras_capsules.runs.summary import warnings_about
from keras_capsules.training.fit import Fit
from keras_capsules.training.plan import Plan
from keras_capsules.training.trainer import Trainer


def first_record(plan: Plan, trainer: Trainer) -> dict[str, Any]:
    """All that is decided about a run before it trains."""
    data, dim = plan.data, plan.division.train.is_dim()
    return {
        "status": "running",
        "class_names": data.class_names,
        "image_shape": data.image_shape,
        "pixel_scale": data.pixel_scale._replace(dim=dim)._asdict(),
        "published": data.published,
        "seed": plan.config.seed,
        "settings": plan.config.plain(),
        "steps": trainer.total_steps,
        "decay_period": trainer.decay_period,
        "versions": library_versions(),
        "hardware": describe_device(),
        "notes": plan.division.notes,
        "unchecked": plan.division.unchecked,
    }


def begin(folder: files.RunFolder, plan: Plan, record: dict[str, Any]) -> None:
    """The record comes last, so that a folder which has one also has its manifest."""
    folder.write_manifest(plan.division.manifest, plan.data.class_names)
    if plan.config.start_from and not (folder.path / files.START).exists():
        folder.write_model(files.START, plan.model)  # the earlier run may change before this ends
    folder.write_record(record)


def introduction(plan: Plan, step: int) -> str:
    """The first lines of a run's output."""
    data, model = plan.data, plan.model
    names = textwrap.shorten(", ".join(data.class_names), 60, placeholder=" ...")
    return (
        f"Training {model.name} ({model.count_params():,} parameters) on "
        f"{len(plan.division.train):,} images of {'x'.join(map(str, data.image_shape))} in "
        f"{data.num_classes} classes ({names})\nDevice: {describe_device()}"
        + (f"\nResuming from step {step}" if step else "")
    )


def finish(fit: Fit, record: dict[str, Any]) -> None:
    """Score the weights that are kept, and write them with the plots and the finished record."""
    path, errors = fit.folder.path, fit.last_test_errors
    with fit.timed("scoring"):
        fit.scoring.look()
        reports = {split: fit.scoring.report(split) for split in ("validation", "test")}
    with fit.timed("saving"):
        _save_models(fit)
        save_figure(plot_curves(fit.history), path / files.CURVES)
        if shown := reports["test"] or reports["validation"]:
            save_figure(plot_confusion(shown), path / files.CONFUSION)
            save_legend(shown.class_names, path)
    results = {
        "status": "finished",
        "seconds": round(sum(fit.seconds.values()), 1),
        "seconds_by_phase": {key: round(value, 2) for key, value in fit.seconds.items()},
        "last_step": fit.step,
        "best_step": fit.best["step"] if fit.best_weights else None,
        **{f"{split}_error": each and each.error for split, each in reports.items()},
        "scored": {
            split: {"images": each.count, "left_out": each.left_out}
            for split, each in reports.items()
            if each
        },
        "mean_test_error": sum(errors) / len(errors) if errors else None,
        "last_test_errors": errors,
        "warnings": warnings_about(shown) if shown else [],
    }
    fit.folder.write_record(record | results)
    for name in (files.CHECKPOINT, files.START):
        (path / name).unlink(missing_ok=True)


def give_up(fit: Fit, record: dict[str, Any]) -> str:
    """Keep what is still good of a run that diverged, and say what that is."""
    path, kept = fit.folder.path, ""
    failure = f"Training diverged by step {fit.step}: the loss or the scores are not finite."
    if path.name == files.REPLACEMENT:
        shutil.rmtree(path)
        kept = f" {path.parent} keeps its earlier run."
    else:
        if fit.restore():
            fit.trainer.finish()
            _save_models(fit)
            kept = f" {path} keeps the checkpoint and model of step {fit.step}."
        fit.folder.write_record(record | {"status": "diverged"})
    return f"{failure}{kept} Try a lower learning_rate."


def saving_trouble(model: keras.Model) -> list[str]:
    """Find out now, rather than after training, if a user's model cannot be saved or opened."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = files.RunFolder(Path(scratch))
        folder.write_model(files.MODEL, model)
        try:
            folder.read_model(files.MODEL)
        except ValueError:
            return [
                "This run will open only where the model's own layers and functions are "
                "registered with keras.saving.register_keras_serializable, and never with a lambda."
            ]
    return []


def _save_models(fit: Fit) -> None:
    fit.folder.write_model(files.MODEL, fit.trainer.model)
    if fit.trainer.decoder:
        fit.folder.write_model(files.DECODER, fit.trainer.decoder)
