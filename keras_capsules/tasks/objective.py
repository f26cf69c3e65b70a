"""The loss that a run trains with."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras

from keras_capsules._types import Tensor
from keras_capsules.config import Recipe
from keras_capsules.losses import MarginLoss, SpreadLoss
from keras_capsules.ops import class_indicators
from keras_capsules.tasks.scores import declared_scores

Loss = str | Callable[[Tensor, Tensor], Tensor]


class Objective(NamedTuple):
    """A loss of `(labels, scores)`, and the layer that gives those scores; `None` is the output."""

    loss: Callable[[Tensor, Tensor], Tensor]
    layer: str | None = None
    scheduled: bool = False
    """Whether this is the spread loss at its last margin, which training rises to."""


def choose_objective(model: keras.Model, recipe: Recipe, given: Loss | None = None) -> Objective:
    """The user's loss on the model's output, or else the loss that suits its declared scores."""
    classes = model.output_shape[-1]
    if given is not None:
        return Objective(_users_loss(given, classes, recipe))
    layer, kind, independent = declared_scores(model)
    if kind is None:
        raise ValueError(
            "The model's last layers do not say whether it gives probabilities, raw scores or "
            "capsule lengths. Give `train` a loss, as in "
            "loss=keras.losses.CategoricalCrossentropy(from_logits=True) for raw scores."
        )
    if kind == "lengths":
        return Objective(_length_loss(recipe, classes), layer, recipe.length_loss == "spread")
    losses = keras.losses
    crossentropy = losses.binary_crossentropy if independent else losses.categorical_crossentropy

    def loss(labels: Tensor, scores: Tensor) -> Tensor:
        indicators = class_indicators(labels, classes)
        return crossentropy(indicators, scores, kind == "raw", recipe.label_smoothing)

    return Objective(loss, layer)


def _length_loss(recipe: Recipe, classes: int) -> Callable[[Tensor, Tensor], Tensor]:
    """For scores that each run from 0 to 1."""
    if recipe.length_loss == "spread":
        return SpreadLoss()
    if recipe.length_loss == "softmax":
        return _users_loss(keras.losses.CategoricalCrossentropy(from_logits=True), classes, recipe)
    margins = (0.95, 0.05, 0.8) if recipe.length_loss == "hard_margin" else (0.9, 0.1, 0.5)
    return MarginLoss(*margins, scale=1 / (2 * classes) if recipe.margin_loss == "averaged" else 1)


def describe_loss(loss: Loss | None) -> str | dict[str, Any] | None:
    """A loss as plain data, from which `restore_loss` makes it again if Keras knows it."""
    if not isinstance(loss, keras.losses.Loss):
        return loss if loss is None else getattr(loss, "__name__", None) or _name_of(loss)
    description = keras.saving.serialize_keras_object(loss)
    description["config"].pop("name", None)  # Keras counts names up
    return description


def restore_loss(description: str | dict[str, Any] | None) -> Loss | None:
    """The loss that an earlier call of `train` was given."""
    try:
        if isinstance(description, dict):
            return keras.losses.deserialize(description)
        return description if description and keras.losses.get(description) else None
    except (TypeError, ValueError) as error:
        raise ValueError("That run has a loss of your own: give it to `train` again.") from error


def _name_of(loss: Loss) -> str:
    return loss if isinstance(loss, str) else type(loss).__name__


def _users_loss(given: Loss, classes: int, recipe: Recipe) -> Callable:
    """Keras's own losses get the labels that they expect, and others get them as they come."""
    loss = keras.losses.get(given)
    if not getattr(loss, "__module__", "").startswith("keras."):
        return loss
    each_row = getattr(loss, "call", loss)  # `fit` reduces the rows, and weights them
    if "sparse" in getattr(loss, "__name__", type(loss).__name__).lower():
        if recipe.augment.mixes:
            raise ValueError("A sparse loss cannot take the blended labels of mixup or cutmix.")
        return each_row
    return lambda labels, scores: each_row(class_indicators(labels, classes), scores)
