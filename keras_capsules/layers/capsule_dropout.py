from typing import Any

import keras

from keras_capsules.layers._base import register


@register
class CapsuleDropout(keras.layers.Dropout):
    """Drops whole capsules in training, and scales the others by `1 / (1 - rate)`.

    It takes and returns `(batch, capsules, dim)`.

    Args:
        rate: The share of capsules to drop.
        seed: Fixes the random choices.

    >>> dropped = kc.CapsuleDropout(0.5, seed=0)(np.ones((1, 100, 2)), training=True)
    >>> np.unique(dropped[0], axis=0).tolist()
    [[0.0, 0.0], [2.0, 2.0]]
    """

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(rate, noise_shape=(None, None, 1), seed=seed, **kwargs)
        self.input_spec = keras.InputSpec(ndim=3)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["noise_shape"]
        return config
