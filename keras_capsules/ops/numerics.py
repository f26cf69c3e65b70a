"""Small steps that the equations share."""

import math

import keras
from keras import ops

from keras_capsules._types import Tensor


def at_least_float32(x: Tensor) -> Tensor:
    """Widen half-precision or integer values to float32, and leave float64 as it is.

    Args:
        x: A tensor, an array or a list, of any shape.

    Returns:
        A tensor of the same values.

    >>> keras.backend.standardize_dtype(kc.ops.at_least_float32(np.ones(2, "float16")).dtype)
    'float32'
    """
    x = ops.convert_to_tensor(x)
    return x if keras.backend.standardize_dtype(x.dtype) == "float64" else ops.cast(x, "float32")


def log1p(x: Tensor) -> Tensor:
    """log(1 + x) for x >= 0. ONNX has no log1p, and LiteRT's loses the digits of a small x."""
    return ops.where(x < 5e-3, x * (1 - x * (0.5 - x / 3)), ops.log(1 + x))


def log_sum_exp(x: Tensor, axis: int) -> Tensor:
    """log(sum(exp(x))) without overflow. Keras's own has a step that LiteRT lacks."""
    peak = ops.stop_gradient(ops.max(x, axis, keepdims=True, initial=-math.inf))
    return ops.log(ops.sum(ops.exp(x - peak), axis)) + ops.squeeze(peak, axis)


def digamma(x: Tensor) -> Tensor:
    """The slope of log(gamma(x)) for x >= 1, to 1e-7: its series at x + 3, and three steps back.

    >>> round(float(digamma(keras.ops.array(1.0))), 5)
    -0.57722
    """
    inverse = 1 / (x + 3)
    squared = ops.square(inverse)
    series = inverse / 2 + squared * (1 / 12 - squared * (1 / 120 - squared / 252))
    return ops.log(x + 3) - series - 1 / x - 1 / (x + 1) - 1 / (x + 2)


def class_indicators(labels: Tensor, num_classes: int) -> Tensor:
    """Turn labels into float32 rows with a 1 for each class that is present.

    Args:
        labels: Class numbers, `(batch,)` or `(batch, 1)`; or one-hot or multi-hot rows,
            `(batch, num_classes)`. With one class, a column says whether it is present. A number
            that names no class gives a row of NaN, so that it cannot pass unseen.
        num_classes: The width of the result.

    Returns:
        The rows, `(batch, num_classes)`.

    >>> print(np.array(kc.ops.class_indicators([2, 0], 3)))
    [[0. 0. 1.]
     [1. 0. 0.]]
    """
    labels = ops.cast(ops.convert_to_tensor(labels), "float32")
    width = labels.shape[1] if len(labels.shape) == 2 else 1
    if len(labels.shape) not in (1, 2) or width not in (1, num_classes):
        raise ValueError(
            "Labels must be class numbers, (batch,) or (batch, 1), or one-hot or multi-hot "
            f"rows, (batch, {num_classes}). Received shape: {tuple(labels.shape)}"
        )
    labels = ops.reshape(labels, (-1, width))
    if width == num_classes:
        return labels
    matches = ops.equal(labels, ops.arange(num_classes, dtype="float32"))
    named = ops.any(matches, axis=1, keepdims=True)
    return ops.where(named, ops.cast(matches, "float32"), float("nan"))


def top_classes(scores: Tensor, counts: Tensor) -> Tensor:
    """Mark the classes that have each row's highest scores. Of equal scores the first wins.

    Args:
        scores: One score for each class, `(batch, classes)`.
        counts: How many classes to choose in each row, `(batch,)`.

    Returns:
        Booleans, `(batch, classes)`.

    >>> np.array(kc.ops.top_classes([[0.2, 0.7, 0.2]], [2])).tolist()
    [[True, True, False]]
    """
    ranks = ops.argsort(ops.argsort(ops.negative(scores), axis=1), axis=1)
    return ops.less(ranks, ops.expand_dims(ops.cast(counts, "int32"), 1))
