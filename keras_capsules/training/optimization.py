"""A recipe's optimiser and schedule, and a model's loss."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_capsules._types import ImageShape, Tensor
from keras_capsules.layers import CapsuleLength
from keras_capsules.losses import MarginLoss
from keras_capsules.models.views import OUTPUT, find_layer, view
from keras_capsules.ops import class_indicators
from keras_capsules.training.recipe import Recipe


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
        return ops.maximum(recipe.learning_rate * factor, recipe.min_learning_rate)


class Adam(keras.optimizers.Adam):
    """Keras's Adam, but the averaged weights replace the others only on request.

    Keras swaps them in at the end of every `fit`, and a run is many calls of `fit`.
    """

    def finalize_variable_values(self, var_list: Sequence[keras.Variable]) -> None:
        pass

    def use_averages(self, variables: Sequence[keras.Variable]) -> None:
        super().finalize_variable_values(variables)


def make_optimizer(recipe: Recipe, total_steps: int, steps_per_epoch: int) -> Adam:
    """The average of the weights never reaches back further than about a tenth of the run."""
    optimizer = Adam(
        Schedule(recipe, total_steps, steps_per_epoch),
        epsilon=recipe.adam_epsilon,
        weight_decay=recipe.adamw_decay or None,
        use_ema=recipe.weight_averaging > 0,
        ema_momentum=min(recipe.weight_averaging, (1 + total_steps) / (10 + total_steps)),
    )
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma", "gains"])
    return optimizer


def scores_name(model: keras.Model) -> str:
    """What the loss is taken from: the layer named `scores`, or else the model's output."""
    return "scores" if find_layer(model, "scores") else OUTPUT


def make_loss(model: keras.Model, recipe: Recipe, image_shape: ImageShape) -> Any:
    """The margin loss for capsule lengths, and cross-entropy for any other scores."""
    layer = find_layer(model, "scores") or model.layers[-1]
    classes = model.output_shape[-1]
    if isinstance(layer, CapsuleLength):
        return MarginLoss(scale=1 / (2 * classes) if recipe.margin_loss == "averaged" else 1)

    last = model.layers[-1]
    crossentropy, from_logits = keras.losses.categorical_crossentropy, True
    if getattr(last, "activation", None) is keras.activations.sigmoid:
        crossentropy, from_logits = keras.losses.binary_crossentropy, last is not layer
    elif last is layer:  # a user's model may end in a softmax of any kind, or in none
        probe = np.random.default_rng(0).uniform(0, 255, (2, *image_shape)).astype("float32")
        scores = ops.convert_to_numpy(view(model, [OUTPUT])(probe)[OUTPUT]).astype("float32")
        from_logits = not (scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=0.02))

    def loss(labels: Tensor, scores: Tensor) -> Tensor:
        indicators = class_indicators(labels, classes)
        return crossentropy(indicators, scores, from_logits, recipe.label_smoothing)

    return loss
