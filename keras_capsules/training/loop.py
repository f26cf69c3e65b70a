"""One run from its first step, or its last checkpoint, to its results."""

import collections
import contextlib
import textwrap
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from keras_capsules._figures import save_figure
from keras_capsules.hardware import describe_device, library_versions
from keras_capsules.training import folder as files
from keras_capsules.training.evaluation import Report, Scorer
from keras_capsules.training.plan import Plan
from keras_capsules.training.plots import plot_confusion, plot_curves
from keras_capsules.training.progress import Display
from keras_capsules.training.trainer import Trainer


class TrainingDiverged(RuntimeError):
    """The loss or the weights stopped being finite."""


class Loop:
    """Alternates `fit` with validation and a checkpoint, then scores and saves the model."""

    def __init__(
        self, plan: Plan, trainer: Trainer, folder: files.RunFolder, display: Display
    ) -> None:
        self.plan, self.trainer, self.folder, self.display = plan, trainer, folder, display
        self.reports: dict[str, Report | None] = {}
        self.scorer = Scorer(plan.model, plan.recipe.accelerate)
        self.history: list[dict[str, float]] = []
        self.last_test_errors: list[float] = []
        self.seconds: dict[str, float] = collections.defaultdict(float)
        self.record: dict[str, Any] = {
            "status": "running",
            "class_names": plan.data.class_names,
            "image_shape": plan.data.image_shape,
            "seed": plan.seed,
            "settings": plan.settings,
            "steps": self.trainer.total_steps,
            "versions": library_versions(),
            "hardware": describe_device(),
        }

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    def run(self) -> dict[str, Any]:
        """Train to the end, and return the finished record."""
        plan, total = self.plan, self.trainer.total_steps
        self.folder.write_record(self.record)
        self._restore()
        self._write_file_list()
        names = textwrap.shorten(", ".join(plan.data.class_names), 60, placeholder=" ...")
        self.display.say(
            f"Training {plan.model.name} ({plan.model.count_params():,} parameters) on "
            f"{len(plan.train):,} images of {'x'.join(map(str, plan.data.image_shape))} in "
            f"{plan.data.num_classes} classes ({names})\nDevice: {self.record['hardware']}"
            + (f"\nResuming from step {self.step}" if self.step else "")
        )
        while self.step < total:
            self._period(self.step, min(self.step + self.trainer.period, total))
        self._finish()
        return self.record

    def _period(self, start: int, stop: int) -> None:
        trainer, total, began = self.trainer, self.trainer.total_steps, time.perf_counter()
        with self._timed("fit"):
            logs = trainer.fit(start, stop, lambda step: self.display.step(step, total))
        row = {
            "step": stop,
            "epoch": round(stop / trainer.pipeline.batches_per_epoch, 2),
            "loss": logs["loss"],
            "train_error": 1 - logs["accuracy"],
        }
        weights = self.plan.model.get_weights()
        if not (np.isfinite(row["loss"]) and all(np.isfinite(each).all() for each in weights)):
            self._fail(stop)
        evaluations_left = -(-(total - stop) // trainer.period)
        with self._timed("scoring"), trainer.averaged():
            self.reports = {"validation": self._report("validation")}
            if evaluations_left < self.plan.recipe.average_last or not evaluations_left:
                self.reports["test"] = self._report("test")
        if not all(report.finite for report in self.reports.values() if report):
            self._fail(stop)
        if report := self.reports["validation"]:
            row["validation_error"] = report.error
        if (report := self.reports.get("test")) and self.plan.recipe.average_last:
            self.last_test_errors.append(report.error)
        self.history.append(row)
        with self._timed("saving"):
            self.folder.write_table(files.HISTORY, list(row), (r.values() for r in self.history))
            if stop < total:  # after the last period, the finished run is the checkpoint
                state = [self.history, self.last_test_errors, self.seconds]
                self.folder.write_checkpoint(trainer.variables, state)
        pace = (time.perf_counter() - began) / (stop - start)
        self.display.evaluation(row, total, pace * (total - stop))

    def _report(self, name: str) -> Report | None:
        split = self.plan.validation if name == "validation" else self.plan.data.test
        return self.scorer.report(split, self.plan.data.class_names) if split else None

    def _restore(self) -> bool:
        if state := self.folder.read_checkpoint(self.trainer.variables):
            self.history, self.last_test_errors, seconds = state
            self.seconds.update(seconds)
        return bool(state)

    def _fail(self, step: int) -> None:
        message = f"Training diverged by step {step}: the loss or the scores are not finite."
        if self._restore():
            self._save_models()
            message += f" {self.folder.path} keeps the checkpoint and model of step {self.step}."
        self.folder.write_record(self.record | {"status": "diverged"})
        raise TrainingDiverged(f"{message} Try a lower learning_rate.")

    def _finish(self) -> None:
        reports, path = self.reports, self.folder.path
        name = "test" if reports["test"] else "validation"
        with self._timed("saving"):
            self._save_models()
            save_figure(plot_curves(self.history), path / files.CURVES)
            if report := reports[name]:
                save_figure(plot_confusion(report, name), path / files.CONFUSION)
        errors = self.last_test_errors
        self.record |= {
            "status": "finished",
            "seconds": round(sum(self.seconds.values()), 1),
            "seconds_by_phase": {key: round(value, 2) for key, value in self.seconds.items()},
            **{f"{key}_error": each and each.error for key, each in reports.items()},
            "mean_test_error": sum(errors) / len(errors) if errors else None,
            "last_test_errors": errors,
            "warnings": _warnings(report, name) if report else [],
        }
        self.folder.write_record(self.record)
        (path / files.CHECKPOINT).unlink(missing_ok=True)

    def _save_models(self) -> None:
        self.trainer.finish()
        self.folder.write_model(files.MODEL, self.plan.model)
        if self.trainer.decoder:
            self.folder.write_model(files.DECODER, self.trainer.decoder)

    def _write_file_list(self) -> None:
        plan, names = self.plan, self.plan.data.class_names
        splits = {"train": plan.train, "validation": plan.validation, "test": plan.data.test}
        rows = [
            (path, names[label], name)
            for name, split in splits.items()
            if split and split.paths is not None
            for path, label in zip(split.paths, split.labels, strict=True)
        ]
        if rows:
            self.folder.write_table(files.FILE_LIST, ("path", "label", "split"), rows)

    @contextlib.contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - began


def _warnings(report: Report, split: str) -> list[str]:
    if report.constant:
        return [f"The model's predictions are constant: every {split} image gets the same class."]
    if 1 - report.error <= report.majority_baseline < 1:
        return ["The model is no better than always answering with the most common class."]
    return []
