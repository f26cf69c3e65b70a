"""The losses on capsules' activations, and the reconstruction penalty."""

from collections.abc import Callable
from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._checks import check_positive
from keras_capsules._types import Tensor
from keras_capsules.layers._base import register


@register
class MarginLoss(keras.losses.Loss):
    """The loss on capsule lengths of "Dynamic Routing Between Capsules", summed over classes.

    Predictions are lengths from 0 to 1, `(batch, classes)`. Labels are class numbers, or one-hot or
    multi-hot rows.

    Args:
        positive_margin: A present class should be at least this long.
        negative_margin: An absent class should be at most this long.
        negative_weight: How much the absent classes count.
        scale: Multiplies the loss. The authors' code uses `1 / (2 * classes)`.
        name: The name of the loss.

    >>> loss = kc.MarginLoss()
    >>> round(float(loss(keras.ops.array([0]), keras.ops.array([[0.5, 0.3]]))), 4)
    0.18
    """

    def __init__(
        self,
        positive_margin: float = 0.9,
        negative_margin: float = 0.1,
        negative_weight: float = 0.5,
        scale: float = 1.0,
        name: str = "margin_loss",
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        check_positive(scale=scale)
        self.positive_margin = positive_margin
        self.negative_margin = negative_margin
        self.negative_weight = negative_weight
        self.scale = scale

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        present = keras.ops.cast(ops.class_indicators(y_true, y_pred.shape[-1]), y_pred.dtype)
        too_short = keras.ops.square(keras.ops.relu(self.positive_margin - y_pred))
        too_long = keras.ops.square(keras.ops.relu(y_pred - self.negative_margin))
        losses = present * too_short + self.negative_weight * (1 - present) * too_long
        return self.scale * keras.ops.sum(losses, axis=-1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "positive_margin": self.positive_margin,
            "negative_margin": self.negative_margin,
            "negative_weight": self.negative_weight,
            "scale": self.scale,
        }


@register
class SpreadLoss(keras.losses.Loss):
    """The loss on activations of "Matrix capsules with EM routing".

    Each wrong class that is not a `margin` below the true one costs the square of what it lacks.
    Predictions are activations, `(batch, classes)`. Labels are class numbers, or one-hot or
    multi-hot rows.

    Args:
        margin: A number, or the method `margin` of a `SpreadSchedule` in the model. A saved loss
            keeps the value that it has reached.
        name: The name of the loss.

    >>> round(float(kc.SpreadLoss(0.5)(keras.ops.array([0]), keras.ops.array([[0.5, 0.3]]))), 4)
    0.09
    """

    def __init__(
        self, margin: float | Callable[[], Tensor] = 0.9, name: str = "spread_loss", **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        if not callable(margin):
            check_positive(margin=margin)
        self.margin = margin

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        present = keras.ops.cast(ops.class_indicators(y_true, y_pred.shape[-1]), y_pred.dtype)
        leads = y_pred[:, :, None] - y_pred[:, None, :]
        pairs = present[:, :, None] * (1 - present[:, None, :])
        pairs = pairs * (1 - keras.ops.eye(y_pred.shape[-1], dtype=y_pred.dtype))  # under mixup
        lacking = keras.ops.relu(keras.ops.cast(self._margin(), y_pred.dtype) - leads)
        return keras.ops.sum(pairs * keras.ops.square(lacking), axis=(1, 2))

    def _margin(self) -> Tensor:
        return self.margin() if callable(self.margin) else self.margin

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"margin": float(self._margin())}


class SummedSquaredError(keras.losses.Loss):
    """The squared error, summed over everything but the batch."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        axes = list(range(1, len(y_pred.shape)))
        return keras.ops.sum(keras.ops.square(y_true - y_pred), axis=axes)
