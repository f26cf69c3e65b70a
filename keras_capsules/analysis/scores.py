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
    """The voting terms that the model uses, each `(images, classes)`. They add up to its raw
    scores, so `"divergence"` is negative."""
    if (voting := voting_layer(model)) is None:
        raise ValueError("This model has no EntropyVoting layer.")
    capsules = keras.Model(model.input, voting.input)

    def terms(batch: Any) -> dict[str, Any]:
        children, parents = capsules(batch)
        return ops.voting_terms(children, parents, voting.epsilon, voting.moments).signed()

    found = in_batches(terms, images)
    return {name: np.broadcast_to(found[name], found["divergence"].shape) for name in voting.terms}


def densities(values: np.ndarray, mu: float = 0.0, sigma: float = 1.0) -> dict[str, np.ndarray]:
    """The densities of exp(z) and softplus(z) at positive values, for a normal z.

    This is Fig. 1 of "Entropy Voting Between Capsules".
    """

    def normal(z: np.ndarray) -> np.ndarray:
        return np.exp(-np.square((z - mu) / sigma) / 2) / (sigma * np.sqrt(2 * np.pi))

    return {
        "log-normal": normal(np.log(values)) / values,
        "softplus of a normal": normal(np.log(np.expm1(values))) / -np.expm1(-values),
    }


def confident_mistakes(scores: np.ndarray, labels: np.ndarray, count: int = 16) -> np.ndarray:
    """The row numbers of wrong answers, highest score first.

    Labels are class numbers or multi-hot rows. An answer is the top class, and is wrong if absent.
    """
    present = keras.ops.convert_to_numpy(ops.class_indicators(labels, scores.shape[1]))
    wrong = np.flatnonzero(present[np.arange(len(scores)), scores.argmax(axis=1)] == 0)
    return wrong[np.argsort(-scores[wrong].max(axis=1), kind="stable")][:count]
