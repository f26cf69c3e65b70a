"""test_devices.py runs these in a new process, as devices are fixed when TensorFlow starts."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import keras_capsules as kc
from keras_capsules.training import devices
from tests.helpers import assert_close, noise, tiny_model

_CPU = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(_CPU, [tf.config.LogicalDeviceConfiguration()] * 2)
BOTH = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


class SameStart(keras.callbacks.Callback):
    """Gives each run the starting weights of the first."""

    weights = None

    def on_train_begin(self, logs):
        self.weights = self.weights or self.model.get_weights()
        self.model.set_weights(self.weights)


@pytest.fixture
def detect(monkeypatch):
    def call(gpus):
        monkeypatch.setattr(devices, "gpu_names", lambda: ["a GPU"] * gpus)
        monkeypatch.setattr(devices, "_all_gpus", lambda: BOTH)
        return kc.Devices.detect()

    return call


def test_what_each_number_of_gpus_decides(detect):
    assert detect(0) == kc.Devices()
    assert detect(1) == kc.Devices(steps_per_call=32, xla=True)
    assert detect(2) == kc.Devices(steps_per_call=1, xla=False, strategy=BOTH)
    with BOTH.scope():
        assert kc.Devices.detect(given=kc.Devices(16, True)) == kc.Devices(strategy=BOTH)


@pytest.mark.parametrize("precision", [None, "mixed_bfloat16", "mixed_float16"])
def test_every_choice_of_devices_trains_the_same_weights(precision, detect, train):
    start, found = SameStart(), []
    settings = {"steps": 45, "evaluate_every": 20, "batch_size": 4, "adam_epsilon": 1.0}
    settings |= {"learning_rate": 0.1, "class_weights": {"0": 2.0}, "weight_averaging": 0.5}
    for gpus in (0, 1, 2):
        chosen = kc.Devices(**vars(detect(gpus)) | {"precision": precision})
        with chosen.scope():
            model = tiny_model((6, 6, 1), 2)
        data = kc.from_arrays(*noise(40))
        run = train(data, model, settings, str(gpus), devices=chosen, callbacks=[start])
        assert (run.record["last_step"], run.config.recipe.precision) == (
            45,
            precision or "float32",
        )
        found.append(run.model.get_weights()[0] - start.weights[0])
    for other in found[1:]:
        assert_close(other, found[0], 0.1 if precision else 1e-4)


def test_a_step_on_two_devices_is_a_step_on_one_with_the_decoder(detect, train):
    # A large epsilon makes Adam's step proportional to the gradient, so a wrong scale would show.
    settings = {"steps": 1, "validation": 0, "adam_epsilon": 1.0, "learning_rate": 0.1}
    settings |= {"decoder_weight": 0.01, "model.num_types": 1}
    data, start = kc.from_arrays(*noise(8, (18, 18, 1))), SameStart()
    one, two = (
        train(data, "capsnet", settings, str(gpus), devices=detect(gpus), callbacks=[start])
        for gpus in (0, 2)
    )
    for first, *trained in zip(
        start.weights, *(r.model.get_weights() for r in (one, two)), strict=True
    ):
        assert_close(trained[1] - first, trained[0] - first, 0.02)
    for trained in zip(one.decoder.get_weights(), two.decoder.get_weights(), strict=True):
        assert_close(*trained, 1e-4)


def test_batch_norm_and_a_backbone_from_outside_train_on_two_devices(detect, train):
    backbone = keras.Sequential([keras.Input((6, 6, 1)), layers.Conv2D(2, 3)])
    settings = {"epochs": 2, "model.backbone": backbone, "weight_averaging": 0.5}
    run = train(data := kc.from_arrays(*noise(20)), settings=settings, devices=detect(2))
    assert np.abs(run.model.get_layer("backbone_norm").moving_mean.numpy()).max() > 0
    with BOTH.scope(), pytest.raises(ValueError, match="built outside the strategy"):
        train(data, kc.create_model("entropy_compact", (6, 6, 1), 2, backbone=backbone), out="own")


def test_an_overflow_on_one_replica_skips_the_step_on_both(train):
    x, y = noise(64, (20, 20, 1))
    x[y == 0] //= 64
    with BOTH.scope():
        model = keras.Sequential([keras.Input((20, 20, 1)), layers.Flatten(), layers.Dense(2)])
    before = model.get_weights()[0]
    settings = {"precision": "mixed_float16", "steps": 32, "batch_size": 2, "evaluate_every": 32}
    train(kc.from_arrays(x, y), model, settings)
    first, second = BOTH.experimental_local_results(model.weights[0].value)
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, before)
