from typing import Any

import keras

from keras_capsules._checks import check_counts
from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register


@register
class SpreadSchedule(keras.Layer):
    """Passes scores on, and counts the training steps so that `SpreadLoss`'s margin can rise.

    The count is a weight of the model, since that is the state that a loss sees on every backend.

    Args:
        steps: The margin rises evenly over this many, and then stays.
        start: The first margin.
        end: The last margin.

    >>> schedule, scores = kc.SpreadSchedule(steps=7), keras.Input((10,))
    >>> model = keras.Model(scores, schedule(scores))
    >>> model.compile("adam", kc.SpreadLoss(schedule.margin))
    >>> _ = model(np.zeros((1, 10)), training=True)
    >>> round(float(schedule.margin()), 2)
    0.3
    """

    def __init__(self, steps: int, start: float = 0.2, end: float = 0.9, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        check_counts(steps=steps)
        self.steps, self.start, self.end = steps, start, end
        state = {"trainable": False, "autocast": False, "aggregation": "only_first_replica"}
        self.step = self.add_weight((), "zeros", "float32", name="step", **state)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if training:
            self.step.assign_add(1.0)
        return inputs

    def margin(self) -> Tensor:
        """Give the margin of the present step, as a scalar tensor."""
        return self.start + (self.end - self.start) * keras.ops.minimum(self.step / self.steps, 1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor(inputs.shape, inputs.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"steps": self.steps, "start": self.start, "end": self.end}
