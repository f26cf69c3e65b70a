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

    Args:
        name: The metric's key in the logs.
        dtype: The type of the result.

    >>> metric = kc.TopKMatchAccuracy()
    >>> float(metric([[1, 1, 0], [1, 1, 0]], [[0.9, 0.8, 0.1], [0.9, 0.1, 0.8]]))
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
        present = ops.class_indicators(y_true, scores.shape[-1]) >= 0.5
        counts = keras.ops.sum(keras.ops.cast(present, "int32"), axis=1)
        right = keras.ops.logical_and(counts > 0, ~keras.ops.any(keras.ops.isnan(scores), axis=1))
        for step in (1, -1):  # a tie gives another answer with the classes in reverse order
            same = keras.ops.equal(ops.top_classes(scores[:, ::step], counts), present[:, ::step])
            right = keras.ops.logical_and(right, keras.ops.all(same, axis=1))
        super().update_state(right, sample_weight)
