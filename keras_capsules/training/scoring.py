"""A run's errors on its held-out images, while it trains and at its end."""

import keras
import numpy as np

from keras_capsules.models.features import has_features
from keras_capsules.models.views import OUTPUT, view
from keras_capsules.runs.inference import Scorer, report_on
from keras_capsules.tasks import Report
from keras_capsules.tasks.calibration import fit_temperature, tempered, usual_temperature
from keras_capsules.tasks.scores import PROBABILITIES, output_kind
from keras_capsules.training.plan import Plan
from keras_capsules.training.trainer import Trainer


class Scoring:
    """Scores each split at most once for the same weights."""

    def __init__(self, plan: Plan, trainer: Trainer) -> None:
        self.plan, self.trainer = plan, trainer
        tapped = view(plan.trained, {OUTPUT, trainer.scores})
        self.scorer = Scorer(tapped, trainer.recipe.accelerate)
        self.weights: list[np.ndarray] = []
        self.results: dict[str, tuple[np.ndarray, np.ndarray, float]] = {}
        self.kind = output_kind(plan.model)

    def look(self) -> None:
        """Take note of the model's weights, which must be finite."""
        weights = self.plan.trained.get_weights()
        if not all(np.isfinite(each).all() for each in weights):
            raise FloatingPointError
        if not (self.weights and all(map(np.array_equal, weights, self.weights, strict=True))):
            self.weights, self.results = weights, {}

    def report(self, split: str, temperature: float | None = None) -> Report | None:
        """On the weights of the last `look`, if the run has images of that split."""
        if (held := self.plan.division.scored.get(split)) is None:
            return None
        (labels, scores, _), data = self._result(split), self.plan.data
        if temperature:
            scores = tempered(scores, temperature, self.kind == "sigmoid")
        return report_on(held, data.class_names, labels, scores, self.kind, data.multi_label)

    def temperature(self) -> float | None:
        """Fitted on the validation images, for a model that gives probabilities."""
        if self.kind not in PROBABILITIES or "validation" not in self.plan.division.scored:
            return None
        labels, scores, _ = self._result("validation")
        if labels.ndim > 1 and self.kind == "softmax":
            return None
        known = (
            has_features(self.plan.model) and self.kind == "softmax" and not self.plan.config.loss
        )
        usual = usual_temperature(self.trainer.recipe.label_smoothing) if known else 1.0
        return fit_temperature(labels, scores, self.kind == "sigmoid", usual)

    def validation(self) -> dict[str, float]:
        """The validation columns of `history.csv`. The loss has no decoder or weight penalty."""
        if (report := self.report("validation")) is None:
            return {}
        return {"validation_error": report.error, "validation_loss": self._result("validation")[2]}

    def _result(self, split: str) -> tuple[np.ndarray, np.ndarray, float]:
        """The labels, the model's output and the loss."""
        if split not in self.results:
            labels, outputs = self.scorer.on_split(self.plan.division.scored[split].images)
            given = map(keras.ops.convert_to_tensor, (labels, outputs[self.trainer.scores]))
            loss = float(keras.ops.mean(self.trainer.loss(*given)))
            self.results[split] = labels, outputs[OUTPUT], loss
        return self.results[split]
