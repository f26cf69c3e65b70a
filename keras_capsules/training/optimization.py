"""A recipe's optimiser and schedule."""

import sys
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.config import Recipe


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then the recipe's decay."""

    def __init__(self, recipe: Recipe, total_steps: int, steps_per_epoch: int) -> None:
        self.recipe, self.total_steps, self.steps_per_epoch = recipe, total_steps, steps_per_epoch

    def __call__(self, step: Tensor) -> Tensor:
        recipe, step = self.recipe, ops.cast(step, "float32")
        warmup = recipe.warmup * self.total_steps
        factor = ops.minimum((step + 1) / max(warmup, 1), 1)
        if recipe.schedule == "cosine":
            done = ops.relu(step - warmup) / (self.total_steps - warmup)
            factor = factor * (1 + ops.cos(np.pi * done)) / 2
        elif recipe.schedule == "exponential":
            steps = recipe.decay_steps
            decays = step / steps if steps else ops.floor(step / self.steps_per_epoch)
            factor = factor * ops.power(recipe.decay_rate, decays)
        elif recipe.schedule == "drops":
            for share in recipe.drops:
                factor = ops.where(
                    step < share * self.total_steps, factor, factor * recipe.decay_rate
                )
        return ops.maximum(recipe.learning_rate * factor, recipe.min_learning_rate)


class _Optimizer(keras.optimizers.Optimizer):
    """Adds L2 decay and slow variables, and swaps the averaged weights in only on request.

    Keras swaps them in when `fit` ends, even in an error, and leaves batch norm's statistics stale.
    """

    l2_decay = 0.0
    slow: frozenset = frozenset()

    def slow_down(self, variables: Sequence[keras.Variable], share: float) -> None:
        """Give those variables only a share of the learning rate."""
        self.slow, self.share = (
            frozenset(self._var_key(each) for each in variables if each.trainable),
            share,
        )

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if self.slow and self._var_key(variable) in self.slow:
            learning_rate = learning_rate * self.share
        if self.l2_decay and self._use_weight_decay(variable):
            gradient = ops.convert_to_tensor(gradient) + self.l2_decay * variable
        super().update_step(gradient, variable, learning_rate)

    def finalize_variable_values(self, var_list: Sequence[keras.Variable]) -> None:
        pass

    def use_averages(self, variables: Sequence[keras.Variable]) -> None:
        super().finalize_variable_values(variables)


class Adam(_Optimizer, keras.optimizers.Adam):
    pass


class SGD(_Optimizer, keras.optimizers.SGD):
    pass


class LossScale(keras.optimizers.LossScaleOptimizer):
    """Skips a step on all replicas if any one's gradient overflows. Keras asks only the first."""

    def check_finite(self, grads: Sequence[Tensor]) -> Tensor:
        finite = super().check_finite(grads)
        if keras.backend.backend() != "tensorflow":
            return finite
        replicas = sys.modules["tensorflow"].distribute.get_replica_context()
        return replicas.all_reduce("SUM", 1 - ops.cast(finite, "float32")) < 1


def make_optimizer(recipe: Recipe, total_steps: int, steps_per_epoch: int) -> Adam | SGD:
    """The average of the weights never reaches back further than about a tenth of the run."""
    kind, own = (
        (SGD, {"momentum": 0.9})
        if recipe.optimizer == "sgd"
        else (Adam, {"epsilon": recipe.adam_epsilon})
    )
    optimizer = kind(
        Schedule(recipe, total_steps, steps_per_epoch),
        weight_decay=recipe.adamw_decay or None,
        use_ema=recipe.weight_averaging > 0,
        ema_momentum=min(recipe.weight_averaging, (1 + total_steps) / (10 + total_steps)),
        **own,
    )
    optimizer.l2_decay = recipe.l2_decay
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma", "gains"])
    return optimizer
