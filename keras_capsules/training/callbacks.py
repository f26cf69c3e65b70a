"""The user's Keras callbacks, which see the stock model and not the one that is compiled."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
from keras import callbacks as stock

from keras_capsules.training.plan import Plan
from keras_capsules.training.trainer import Trainer

_TAKEN_OVER = {
    stock.ReduceLROnPlateau: "the recipe's `schedule` sets the rate",
    stock.LearningRateScheduler: "the recipe's `schedule` sets the rate",
    stock.SwapEMAWeights: "the recipe's `weight_averaging` does this",
    stock.BackupAndRestore: "`resume=True` does this",
}


def checked_callbacks(given: Any, plan: Plan) -> list[stock.Callback]:
    """The callbacks as a list. Refuses now what would fail, or do nothing, after an epoch."""
    callbacks = list(given or ()) if isinstance(given, Iterable | None) else [given]
    for callback in callbacks:
        if not isinstance(callback, stock.Callback):
            raise ValueError(f"`callbacks` takes Keras callbacks. Received: {callback!r}")
        for kind, reason in _TAKEN_OVER.items():
            if isinstance(callback, kind):
                raise ValueError(f"`train` does not take {kind.__name__}: {reason}.")
    stoppers = [each for each in callbacks if isinstance(each, stock.EarlyStopping)]
    stops = plan.config.recipe.patience or any(each.monitor.startswith("val_") for each in stoppers)
    if stops and "validation" not in plan.division.scored:
        raise ValueError("Early stopping needs validation images, and this run has none.")
    return callbacks


@contextlib.contextmanager
def attached(callbacks: Sequence[stock.Callback], trainer: Trainer) -> Iterator[stock.CallbackList]:
    """The callbacks as one, while the stock model carries what they read of a compiled one."""
    model: keras.Model = trainer.model
    for callback in callbacks:  # Keras would ask the model's compiled metrics which way is better
        accuracy = getattr(callback, "monitor", None) in ("accuracy", "val_accuracy")
        if accuracy and getattr(callback, "mode", None) == "auto":
            callback.mode = "max"
    own = vars(model).get("optimizer")
    vars(model).update(optimizer=trainer.compiled.optimizer, stop_training=False)
    try:
        yield stock.CallbackList(
            list(callbacks), model=model, verbose=0, epochs=trainer.periods, steps=trainer.period
        )
    finally:
        vars(model).update(optimizer=own)
