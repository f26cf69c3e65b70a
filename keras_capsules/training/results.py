"""What a run writes before its first step, and after its last."""

import dataclasses
import shutil
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_capsules._figures import save_figure, save_legend
from keras_capsules.data import Split
from keras_capsules.data.images import PHOTO_FRAMING
from keras_capsules.data.splits import SPLITS
from keras_capsules.hardware import describe_device, library_versions
from keras_capsules.models.features import FEATURES, has_features
from keras_capsules.models.temperature import with_temperature
from keras_capsules.models.views import view
from keras_capsules.runs import folder as files
from keras_capsules.runs import format_1
from keras_capsules.runs.familiarity import Gallery
from keras_capsules.runs.inference import Scorer
from keras_capsules.runs.plots import plot_confusion, plot_curves
from keras_capsules.runs.summary import warnings_about
from keras_capsules.training.defaults import alternative
from keras_capsules.training.fit import Fit
from keras_capsules.training.plan import Plan
from keras_capsules.training.trainer import Trainer


def first_record(plan: Plan, trainer: Trainer, resumed: Mapping[str, Any]) -> dict[str, Any]:
    """All that is decided about a run before it trains. `resumed` is its record so far, if any."""
    framing = PHOTO_FRAMING if has_features(plan.model) else "stretch"  # for a run on arrays
    data, train = plan.data, plan.division.train
    return {
        "status": "running",
        "class_names": data.class_names,
        "image_shape": data.image_shape,
        "pixel_scale": data.pixel_scale._replace(dim=train.is_dim())._asdict(),
        "published": data.published,
        "caveat": data.caveat,
        "framing": data.options.get("framing", "stretch" if train.paths is not None else framing),
        "multi_label": data.multi_label,
        "calibrate": resumed.get("calibrate", False) if resumed else plan.config.recipe.calibrate,
        "seed": plan.config.seed,
        "settings": plan.config.plain(),
        "steps": trainer.total_steps,
        "decay_period": trainer.decay_period,
        "versions": library_versions(),
        "hardware": describe_device(),
        "notes": plan.division.notes,
        "unchecked": plan.division.unchecked,
        **format_1.mark(resumed),
    }


def begin(folder: files.RunFolder, plan: Plan, record: dict[str, Any]) -> None:
    """The record comes last, so that a folder which has one also has its manifest."""
    folder.write_manifest(plan.division.manifest, plan.data)
    if plan.config.start_from and not (folder.path / files.START).exists():
        folder.write_model(files.START, plan.model)  # the earlier run may change before this ends
    folder.write_record(record)


def _briefly(class_names: Sequence[str]) -> str:
    return textwrap.shorten(", ".join(class_names), 60, placeholder=" ...")


def inheritance(plan: Plan, earlier_classes: Sequence[str]) -> str:
    """What a run takes over from the one that it starts from."""
    names = _briefly(earlier_classes)
    same = earlier_classes == plan.data.class_names
    layers = "are kept" if same else f"start afresh, because its classes were others ({names})"
    return (
        f"Starting from {plan.config.start_from}, at a learning rate of "
        f"{plan.config.recipe.learning_rate:g}. Its class layers {layers}."
    )


def introduction(plan: Plan, step: int) -> str:
    """The first lines of a run's output."""
    data, model = plan.data, plan.model
    names = _briefly(data.class_names)
    other = alternative(plan.config, data)
    return (
        f"Training {model.name} ({model.count_params():,} parameters{other and ', '}{other}) on "
        f"{len(plan.division.train):,} images of {'x'.join(map(str, data.image_shape))} in "
        f"{data.num_classes} classes ({names})\nDevice: {describe_device()}"
        + (f"\nResuming from step {step}" if step else "")
    )


def finish(fit: Fit, record: dict[str, Any]) -> keras.Model:
    """Score the weights that are kept, and write them with the plots and the finished record.

    Returns:
        The model as it is saved, with its temperature.
    """
    path, errors, model = fit.folder.path, fit.last_test_errors, fit.trainer.model
    with fit.timed("scoring"):
        fit.scoring.look()
        if temperature := fit.scoring.temperature() if record["calibrate"] else None:
            model = with_temperature(model, temperature, fit.scoring.kind == "sigmoid")
        reports = {name: fit.scoring.report(name, temperature) for name in SPLITS[1:]}
        gallery = _gallery(fit.scoring.plan) if has_features(model) else None
    with fit.timed("saving"):
        _save_models(fit, model)
        if gallery:
            gallery.save(path / files.GALLERY)
        save_figure(plot_curves(fit.history), path / files.CURVES)
        if (shown := reports["test"] or reports["validation"]) and not shown.multi_label:
            save_figure(plot_confusion(shown), path / files.CONFUSION)
            save_legend(shown.class_names, path)
    results = {
        "status": "finished",
        "seconds": round(sum(fit.seconds.values()), 1),
        "seconds_by_phase": {key: round(value, 2) for key, value in fit.seconds.items()},
        "last_step": fit.step,
        "best_step": fit.best["step"] if fit.best_weights else None,
        **{f"{split}_error": each and each.error for split, each in reports.items()},
        "temperature": temperature,
        "calibration_error": reports["test"] and reports["test"].calibration_error,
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
    for name in files.CHECKPOINT, files.STORED_FEATURES, files.START:
        (path / name).unlink(missing_ok=True)
    return model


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
            _save_models(fit, fit.trainer.model)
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


def _gallery(plan: Plan) -> Gallery:
    """From the stored features, or else from one more pass of the backbone."""

    def features(split: Split) -> np.ndarray:
        if plan.head:
            return np.asarray(split.images)[:, :, 0, 0]
        return scorer.on_split(dataclasses.replace(split, training=False))[1][FEATURES]

    scorer = Scorer(view(plan.model, [FEATURES]), accelerated=False)
    train, held = features(plan.division.train), plan.division.scored.get("validation")
    rows = np.flatnonzero(plan.division.manifest.splits == "train")
    listed, groups = plan.division.manifest[rows], plan.data.train.groups
    kin = listed.twins(None if groups is None else groups[rows])
    for target in np.unique(listed.targets):  # a class of one group must be measured on itself
        if len(np.unique(kin[members := listed.targets == target])) == 1:
            kin[members] = len(kin) + listed.twins()[members]
    validation = features(held.images) if held else train[:0]
    return Gallery.of(train, listed.targets, rows, validation, kin)


def _save_models(fit: Fit, model: keras.Model) -> None:
    fit.folder.write_model(files.MODEL, model)
    if fit.trainer.decoder:
        fit.folder.write_model(files.DECODER, fit.trainer.decoder)
