"""Accuracy for images that hold several objects."""

from typing import Any

import keras

from keras_capsules import ops
from keras_capsules._types import Tensor
from keras_capsules.layers._base import register


@register
class TopKMatchAccuracy(keras.metrics.Mean):
    """The share of rows whose k highest scores are exactly their k labels.

    This is MultiMNIST's strict metric. k is the number of labels in each row, so with one label
    it is plain accuracy. A tie between a present and an absent class counts as wrong. Labels are
    class numbers, or one-hot or multi-hot rows.

    >>> float(TopKMatchAccuracy()([[1, 1, 0], [1, 1, 0]], [[0.9, 0.8, 0.1], [0.9, 0.1, 0.8]]))
    0.5
    """

    def __init__(self, name: str = "top_k_match_accuracy", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        self._direction = "up"  # how Keras's callbacks tell which way is better

    def update_state(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None
    ) -> None:
        scores = ops.at_least_float32(y_pred)
        if scores.shape[-1] < 2:
            raise ValueError(
                "TopKMatchAccuracy ranks classes, so it needs at least two scores in a row. "
                "Use BinaryAccuracy for one."
            )
        indicators = ops.class_indicators(y_true, scores.shape[-1])
        weakest = keras.ops.min(keras.ops.where(indicators > 0, scores, float("inf")), axis=-1)
        rival = keras.ops.max(keras.ops.where(indicators > 0, -float("inf"), scores), axis=-1)
        labelled = keras.ops.any(indicators > 0, axis=-1)
        super().update_state(keras.ops.logical_and(weakest > rival, labelled), sample_weight)
