"""One call of Keras's `fit`, with a callback that scores and checkpoints after each period."""

import collections
import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_capsules._files import write_table
from keras_capsules.runs.folder import HISTORY, RunFolder
from keras_capsules.training.progress import Display
from keras_capsules.training.scoring import Scoring
from keras_capsules.training.trainer import Trainer


class TrainingDiverged(RuntimeError):
    """`train` raises this when the loss or the weights stop being finite.

    >>> layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    >>> model = keras.Sequential([keras.Input((28, 28, 1)), *layers, keras.layers.Dense(10)])
    >>> try:
    ...     kc.train(model=model, settings={"learning_rate": 1e38, "steps": 5}, verbose=False)
    ... except kc.TrainingDiverged:
    ...     print("Try a lower rate.")
    Try a lower rate.
    """


class Fit(keras.callbacks.Callback):
    """A run from its last checkpoint to its last step. To Keras, each period is an epoch."""

    def __init__(
        self,
        trainer: Trainer,
        scoring: Scoring,
        folder: RunFolder,
        display: Display,
        callbacks: keras.callbacks.CallbackList,
    ) -> None:
        super().__init__()
        self.trainer, self.scoring, self.folder = trainer, scoring, folder
        self.display, self.callbacks = display, callbacks
        self.history: list[dict[str, float]] = []
        self.last_test_errors: list[float] = []
        self.seconds: dict[str, float] = collections.defaultdict(float)
        self.best_weights: list[np.ndarray] = []
        self.in_period = contextlib.ExitStack()
        self.step = self.start = 0
        self.logs: dict[str, float] = {}

    def restore(self) -> bool:
        """Go back to the checkpoint, if there is one."""
        if found := self.folder.read_checkpoint(self.trainer.variables):
            (self.history, self.last_test_errors, seconds), self.best_weights = found
            self.seconds.update(seconds)
            self.step = int(self.history[-1]["step"])
        return bool(found)

    def run(self) -> None:
        """Train, and leave the model with the weights to keep.

        Raises:
            FloatingPointError: The loss, a weight or a score is not finite.
        """
        trainer = self.trainer
        self.callbacks.on_train_begin()
        with self.in_period:
            trainer.compiled.fit(
                trainer.pipeline.steps(self.step, trainer.total_steps),
                initial_epoch=self.step // trainer.period,
                epochs=trainer.periods,
                steps_per_epoch=trainer.period,
                callbacks=[self],
                shuffle=False,
                verbose=0,
            )
        trainer.finish()
        if self.best_weights:
            trainer.trained.set_weights(self.best_weights)
        self.callbacks.on_train_end(self.logs)

    @property
    def best(self) -> dict[str, float]:
        """The first row of the history with the lowest validation loss."""
        return min(self.history, key=lambda row: row.get("validation_loss", math.inf))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.start, self.began = self.step, time.perf_counter()
        self.callbacks.on_epoch_begin(epoch)
        self.in_period.enter_context(self.timed("fit"))
        self.in_period.enter_context(self.trainer.training_settings())

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.callbacks.on_train_batch_begin(batch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        trainer = self.trainer
        self.step = min(self.start + batch + 1, trainer.total_steps)
        self.display.step(self.step, trainer.total_steps)
        if not math.isfinite(logs["loss"]):
            raise FloatingPointError
        if self.callbacks.callbacks:
            _ = self.model  # on JAX, this puts the weights back into the variables
            self.callbacks.on_train_batch_end(batch, logs)
        if trainer.model.stop_training or self.step == trainer.total_steps:
            trainer.compiled.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.in_period.close()
        trainer, recipe, total = self.trainer, self.trainer.recipe, self.trainer.total_steps
        row = {
            "step": self.step,
            "epoch": round(self.step / trainer.pipeline.batches_per_epoch, 2),
            "loss": logs["loss"],
            "train_error": 1 - logs["accuracy"],
        }
        with self.timed("scoring"), trainer.averaged():
            self.scoring.look()
            self.history.append(row := row | self.scoring.validation())
            periods_left = math.ceil((total - self.step) / trainer.period)
            if periods_left < recipe.average_last and (test := self.scoring.report("test")):
                self.last_test_errors.append(test.error)
            if recipe.patience and self.best is row:
                self.best_weights = self.scoring.weights
            self._tell_callbacks(epoch, logs, row)
        stalled = recipe.patience and self.best not in self.history[-recipe.patience :]
        trainer.compiled.stop_training |= bool(stalled or trainer.model.stop_training)
        with self.timed("saving"):
            rows = ([each.get(column) for column in row] for each in self.history)
            write_table(self.folder.path / HISTORY, list(row), rows)
            if not trainer.compiled.stop_training:  # otherwise the finished run is the checkpoint
                state = [self.history, self.last_test_errors, self.seconds]
                self.folder.write_checkpoint(trainer.variables, state, self.best_weights)
        pace = (time.perf_counter() - self.began) / (self.step - self.start)
        self.display.evaluation(row, total, pace * (total - self.step))

    @contextlib.contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - began

    def _tell_callbacks(self, epoch: int, logs: dict[str, float], row: dict[str, float]) -> None:
        self.logs = dict(logs)
        if "validation_loss" in row:
            scores = {"loss": row["validation_loss"], "accuracy": 1 - row["validation_error"]}
            self.callbacks.on_test_begin()
            self.callbacks.on_test_end(scores)
            self.logs |= {f"val_{name}": value for name, value in scores.items()}
        self.callbacks.on_epoch_end(epoch, self.logs)
