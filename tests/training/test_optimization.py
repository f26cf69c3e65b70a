import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.tasks.objective import choose_objective
from keras_capsules.training.optimization import make_optimizer
from tests.helpers import assert_close, noise
from tests.tasks.test_objective import MARGIN, SOFTMAX, X, Y, lengths, model_of


def test_sgd_has_momentum_drops_its_rate_and_decays_kernels_alone():
    kernel, bias = (keras.Variable([1.0], name=name) for name in ("kernel", "bias"))
    optimizer = make_optimizer(kc.get_recipe("hahn_smallnorb", l2_decay=0.5), 4, 1)
    expected, velocity = np.ones(2), 0
    for rate in 0.1, 0.1, 0.01, 0.001:
        optimizer.apply([keras.ops.ones(1)] * 2, [kernel, bias])
        velocity = 0.9 * velocity - rate * (1 + expected * [0.5, 0])
        expected = expected + velocity
    assert_close([kernel.numpy()[0], bias.numpy()[0]], expected, 1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("margin", MARGIN),
        ("hard_margin", (0.8 * 0.95**2 + 0.75**2 + 0.8 * 0.55**2) / 2),
        ("spread", 1.3**2 / 2),
        ("softmax", SOFTMAX),
    ],
)
def test_the_recipe_chooses_the_loss_on_lengths(name, expected):
    loss = choose_objective(model_of(lengths()), kc.get_recipe(length_loss=name)).loss
    found = keras.ops.mean(loss(keras.ops.array(Y), keras.ops.array(X)))
    assert float(found) == pytest.approx(expected, rel=1e-5)


def test_the_spread_margin_rises_in_training_and_goes_on_after_a_break(train):
    """Both classes are equally long, so each step's loss is its margin, squared."""

    class Break(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            if epoch == 2:
                raise KeyboardInterrupt

    def attempt(**more):
        stack = [keras.layers.Flatten(), keras.layers.Dense(3), keras.layers.RepeatVector(2)]
        model = keras.Sequential([keras.Input((6, 6, 1)), *stack, kc.CapsuleLength()])
        settings = {"steps": 4, "length_loss": "spread", "weight_averaging": 0.9}
        return train(kc.from_arrays(*noise(20)), model, settings, **more)

    with pytest.raises(KeyboardInterrupt):
        attempt(callbacks=[Break()])
    history = np.genfromtxt(attempt(resume=True).path / "history.csv", delimiter=",", names=True)
    assert_close(history["loss"], np.linspace(0.2, 0.9, 5)[1:] ** 2, 1e-3)
    assert_close(history["validation_loss"], [0.81] * 4, 1e-3)
