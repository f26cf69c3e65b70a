"""Training a classifier together with a decoder."""

from typing import Any, Self

import keras
from keras import ops

from keras_capsules._checks import check_positive
from keras_capsules._types import Tensor
from keras_capsules.layers import CapsuleMask
from keras_capsules.layers._base import register
from keras_capsules.losses import SummedSquaredError
from keras_capsules.models.views import OUTPUT, view
from keras_capsules.ops import class_indicators

CAPSULES = "class_capsules"


@register
class WithReconstruction(keras.Model):
    """Adds a decoder's reconstruction error to a model's loss, for training only.

    Compile and fit it as you would the model, whose weights it shares; then save the model.
    The decoder sees the true class's capsule alone, and its target is the image divided by 255.

    For images of several objects, give `(images, targets)` as `x` and multi-hot labels as `y`.
    `targets` is `(batch, objects, height, width, channels)`, in ascending order of class.

    Args:
        model: Has a layer named `class_capsules`; or returns a dictionary of that name and one
            other, the scores.
        decoder: Such as a `ReconstructionDecoder`.
        weight: Multiplies the squared error, which is summed over pixels and objects.

    >>> model = kc.create_model("efficient_capsnet", (28, 28, 1), 10)
    >>> trainer = kc.WithReconstruction(model, kc.ReconstructionDecoder((10, 16), (28, 28, 1)))
    >>> trainer.compile("adam", kc.MarginLoss())  # then trainer.fit(...) and model.save(...)
    >>> trainer.count_params() - model.count_params()  # the decoder's
    1411344
    """

    def __init__(
        self, model: keras.Model, decoder: keras.Model, weight: float = 0.0005, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_positive(weight=weight)
        tapped = isinstance(model, keras.Function) and isinstance(model.output, dict)
        self.encoder = model if tapped else view(model, [OUTPUT, CAPSULES])
        (self.scores_key,) = set(self.encoder.output) - {CAPSULES}
        self.decoder = decoder
        self.weight = weight
        self.capsule_mask = CapsuleMask()
        self.capsule_mask.build(self.encoder.output[CAPSULES].shape)
        self.squared_error = SummedSquaredError()
        self.built = True

    def call(self, inputs: Any, training: bool = False) -> dict[str, Tensor]:
        return self.encoder(keras.tree.flatten(inputs)[0], training=training)

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        loss = super().compute_loss(x, y, y_pred[self.scores_key], sample_weight, training)
        capsules = y_pred[CAPSULES]
        for target, label in _objects(x, class_indicators(y, capsules.shape[1])):
            drawn = self.decoder(self.capsule_mask(capsules, label), training=training)
            target = ops.clip(ops.cast(target, "float32") / 255, 0, 1)
            if tuple(target.shape[1:3]) != tuple(drawn.shape[1:3]):
                target = ops.image.resize(target, drawn.shape[1:3])
            loss = loss + self.weight * self.squared_error(target, drawn, sample_weight)
        return loss

    def compute_metrics(
        self, x: Any, y: Tensor, y_pred: Any, sample_weight: Tensor = None
    ) -> dict[str, Tensor]:
        return super().compute_metrics(x, y, y_pred[self.scores_key], sample_weight)

    def get_config(self) -> dict[str, Any]:
        parts = {"model": self.encoder, "decoder": self.decoder}
        return keras.saving.serialize_keras_object(parts) | {
            "weight": self.weight,
            "name": self.name,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


def _objects(x: Any, present: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Each object's target image and one-hot label."""
    images, *targets = keras.tree.flatten(x)
    if not targets:
        return [(images, present)]
    rank = ops.cumsum(present, axis=1)
    return [
        (target, present * ops.cast(ops.equal(rank, number), "float32"))
        for number, target in enumerate(ops.unstack(targets[0], axis=1), start=1)
    ]
