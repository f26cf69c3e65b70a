"""A run's errors on its held-out images, while it trains and at its end."""

import keras
import numpy as np

from keras_capsules.models.views import OUTPUT, view
from keras_capsules.runs.inference import Scorer, report_on
from keras_capsules.tasks import Report
from keras_capsules.training.plan import Plan
from keras_capsules.training.trainer import Trainer


class Scoring:
    """Scores each split at most once for the same weights."""

    def __init__(self, plan: Plan, trainer: Trainer) -> None:
        self.plan, self.trainer = plan, trainer
        tapped = view(plan.model, {OUTPUT, trainer.scores})
        self.scorer = Scorer(tapped, trainer.recipe.accelerate)
        self.weights: list[np.ndarray] = []
        self.results: dict[str, tuple[Report, float]] = {}

    def look(self) -> None:
        """Take note of the model's weights, which must be finite."""
        weights = self.plan.model.get_weights()
        if not all(np.isfinite(each).all() for each in weights):
            raise FloatingPointError
        if not (self.weights and all(map(np.array_equal, weights, self.weights))):
            self.weights, self.results = weights, {}

    def report(self, split: str) -> Report | None:
        """On the weights of the last `look`, if the run has images of that split."""
        if (held := self.plan.division.scored.get(split)) is None:
            return None
        if split not in self.results:
            labels, outputs = self.scorer.on_split(held.images)
            given = map(keras.ops.convert_to_tensor, (labels, outputs[self.trainer.scores]))
            loss = float(keras.ops.mean(self.trainer.loss(*given)))
            names = self.plan.data.class_names
            self.results[split] = report_on(held, names, labels, outputs[OUTPUT]), loss
        return self.results[split][0]

    def validation(self) -> dict[str, float]:
        """The validation columns of `history.csv`. The loss has no decoder or weight penalty."""
        if (report := self.report("validation")) is None:
            return {}
        return {"validation_error": report.error, "validation_loss": self.results["validation"][1]}
