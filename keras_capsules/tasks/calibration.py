"""Making probabilities as sure as they are right, and measuring how far they are from that."""

import numpy as np
from keras import ops

from keras_capsules._types import Tensor
from keras_capsules.ops import class_indicators

TINY = 1e-30
"""Gives a probability of zero a logarithm."""

TEMPERATURES = np.geomspace(1 / 8, 8, 121)
BINS = 15

DOUBT = 0.5
"""The deviation of a temperature's logarithm about the usual one, before any image is seen."""


def tempered(probabilities: Tensor, temperature: float, independent: bool) -> Tensor:
    """Divide the logits of a softmax, or of `independent` sigmoids, by a temperature."""
    logits = ops.log(ops.maximum(probabilities, TINY))
    if not independent:
        return ops.softmax(logits / temperature)
    return ops.sigmoid((logits - ops.log(ops.maximum(1 - probabilities, TINY))) / temperature)


def usual_temperature(label_smoothing: float) -> float:
    """About what a softmax head on frozen features needs, to undo its smoothing."""
    return max(1 - 5 * label_smoothing, 0.5)


def fit_temperature(
    labels: np.ndarray, probabilities: np.ndarray, independent: bool, usual: float = 1.0
) -> float:
    """The temperature with the lowest cross-entropy, among those that n images can justify.

    With no mistake, the cross-entropy falls until every score is 1. But n right answers show an
    accuracy of only (n + 1) / (n + 2), so the mean confidence is not raised past that.

    Args:
        usual: What such models need. Few images move the temperature only a
            little from it, and the limit above applies only below it.
    """
    present = ops.convert_to_numpy(class_indicators(labels, probabilities.shape[1])) > 0
    count = present.size if independent else len(present)

    def cost(temperature: float) -> tuple[float, float]:
        p = ops.convert_to_numpy(tempered(probabilities, temperature, independent))
        truth = np.where(present, p, 1 - p) if independent else p[present]
        confidence = np.maximum(p, 1 - p) if independent else p.max(axis=1)
        excess = max(confidence.mean() - (count + 1) / (count + 2), 0)
        surprise = (np.log(temperature / usual) / DOUBT) ** 2 / 2
        loss = surprise - np.log(np.maximum(truth, TINY)).sum()
        return excess if temperature < usual else 0, loss

    return round(min(TEMPERATURES.tolist(), key=cost), 3)


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over `BINS` equal ranges of confidence.

    >>> calibration_error(np.array([0.75, 0.75, 0.75, 0.75]), np.array([1, 1, 0, 0]))
    0.25
    """
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int).ravel()
    return float(np.abs(np.bincount(bins, (confidences - right).ravel())).sum() / bins.size)
