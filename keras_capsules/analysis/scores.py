"""Where a model's scores come from, and where they go wrong."""

from typing import Any

import keras
import numpy as np

from keras_capsules import ops
from keras_capsules.analysis.running import in_batches, takes_a_run
from keras_capsules.layers import EntropyVoting


def voting_layer(model: keras.Model) -> EntropyVoting | None:
    """The model's entropy voting, if it has any."""
    return next((each for each in model.layers if isinstance(each, EntropyVoting)), None)


@takes_a_run
def score_terms(model: keras.Model, images: np.ndarray) -> dict[str, np.ndarray]:
    """Split the scores of an entropy-voting model into the terms that add up to them.

    Args:
        model: A catalogue model, or a `Run`.
        images: Raw pixels, `(images, height, width, channels)`, or what a run's `predict` takes.

    Returns:
        Each term that the model uses, `(images, classes)`, by name. The terms add up to the raw
        scores, so `"divergence"` is negative.

    >>> model, images = kc.load_pretrained("entropy_capsnet_mnist"), kc.load_data().test.images[:2]
    >>> terms = kc.analysis.score_terms(model, images)
    >>> list(terms), terms["divergence"].shape
    (['child_entropy', 'parent_entropy', 'divergence'], (2, 10))
    """
    if (voting := voting_layer(model)) is None:
        raise ValueError("This model has no EntropyVoting layer.")
    capsules = keras.Model(model.input, voting.input)

    def terms(batch: Any) -> dict[str, Any]:
        children, parents = capsules(batch)
        return ops.voting_terms(children, parents, voting.epsilon, voting.moments).signed()

    found = in_batches(terms, images)
    return {name: np.broadcast_to(found[name], found["divergence"].shape) for name in voting.terms}


def densities(values: np.ndarray, mu: float = 0.0, sigma: float = 1.0) -> dict[str, np.ndarray]:
    """Compute the densities of exp(z) and softplus(z), for a normal z.

    This is Fig. 1 of "Entropy Voting Between Capsules".

    Args:
        values: Positive values at which to take them, `(points,)`.
        mu: The mean of z.
        sigma: Its standard deviation.

    Returns:
        The two curves, each `(points,)`, by name.

    >>> {name: y.round(2).tolist() for name, y in kc.analysis.densities(np.ones(1)).items()}
    {'log-normal': [0.4], 'softplus of a normal': [0.55]}
    """

    def normal(z: np.ndarray) -> np.ndarray:
        return np.exp(-np.square((z - mu) / sigma) / 2) / (sigma * np.sqrt(2 * np.pi))

    return {
        "log-normal": normal(np.log(values)) / values,
        "softplus of a normal": normal(np.log(np.expm1(values))) / -np.expm1(-values),
    }


def confident_mistakes(scores: np.ndarray, labels: np.ndarray, count: int = 16) -> np.ndarray:
    """Find the wrong answers of which a model was surest.

    An answer is the top class, and is wrong if that class is absent.

    Args:
        scores: The model's scores, `(images, classes)`.
        labels: Class numbers, or multi-hot rows.
        count: The most mistakes to return.

    Returns:
        Their row numbers, highest score first.

    >>> scores = np.array([[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]])
    >>> kc.analysis.confident_mistakes(scores, np.array([0, 0, 0])).tolist()
    [2, 1]
    """
    present = keras.ops.convert_to_numpy(ops.class_indicators(labels, scores.shape[1]))
    wrong = np.flatnonzero(present[np.arange(len(scores)), scores.argmax(axis=1)] == 0)
    return wrong[np.argsort(-scores[wrong].max(axis=1), kind="stable")][:count]
