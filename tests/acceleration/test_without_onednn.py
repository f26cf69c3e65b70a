import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.acceleration import twin
from keras_capsules.acceleration.compiling import can_compile
from keras_capsules.hardware import gpu_names
from tests.helpers import assert_close

pytestmark = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow" or sys.platform != "linux" or bool(gpu_names()),
    reason="for TensorFlow on a CPU",
)


@pytest.fixture(autouse=True)
def no_onednn(monkeypatch):
    monkeypatch.setattr(twin, "has_onednn", lambda: False)


def small(*more):
    stem = layers.Conv2D(4, 3, activation="relu"), layers.BatchNormalization(name="norm")
    return keras.Sequential([keras.Input((8, 8, 1)), *stem, *more, layers.Flatten()])


def uses_xla(model, batch, **options):
    import tensorflow as tf

    graph = tf.function(lambda x: model(x, **options)).get_concrete_function(
        np.zeros((batch, 8, 8, 1), "f")
    )
    return "_XlaMustCompile" in str(graph.graph.as_graph_def())


def test_large_batches_are_compiled_and_give_the_models_outputs(rng, tmp_path):
    model, x = small(), rng.normal(size=(40, 8, 8, 1)).astype("float32")
    fast = kc.accelerate(model)
    assert uses_xla(fast, 32)
    assert not uses_xla(fast, 2)
    for count in (33, 1, 40):  # from the second on, the traced batch size is unknown
        assert_close(fast.predict_on_batch(x[:count]), model(x[:count]), 1e-5)
    assert_close(fast(x), model(x), 1e-5)
    fast.save(tmp_path / "twin.keras")
    assert_close(keras.saving.load_model(tmp_path / "twin.keras")(x), model(x), 1e-5)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_steps_are_the_models_also_after_a_layer_is_frozen(jit_compile, rng):
    model, x, y = small(), rng.normal(size=(32, 8, 8, 1)), rng.normal(size=(32, 144))
    start, ends = model.get_weights(), []
    for each in model, kc.accelerate(model):
        model.set_weights(start)
        for trainable in True, False:
            model.get_layer("norm").trainable = trainable
            each.compile(
                keras.optimizers.SGD(1.0), "mse", jit_compile=jit_compile and each is not model
            )
            each.train_on_batch(x, y)
        ends.append(np.concatenate([np.ravel(weight) for weight in model.get_weights()]))
    assert_close(ends[1], ends[0], 1e-4)


def test_the_loss_of_a_confident_mistake_is_not_clipped(rng):
    stem = small()
    scores = layers.Dense(2, "softmax", bias_initializer=keras.initializers.Constant([40, 0]))
    fast = kc.accelerate(keras.Sequential([keras.Input((8, 8, 1)), *stem.layers, scores]))
    fast.compile(keras.optimizers.SGD(1e-9), "sparse_categorical_crossentropy")
    x, y = rng.normal(size=(50, 8, 8, 1)).astype("float32"), np.ones(50)
    assert uses_xla(fast, 32)
    assert fast.train_on_batch(x, y) > 30
    assert fast.evaluate(x, y, batch_size=32, verbose=0) > 30


@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.Lambda(lambda x: x),
        lambda: layers.Conv2D(4, 3, dilation_rate=2),
        lambda: layers.DepthwiseConv2D(3),
        lambda: layers.Conv2D(4, 3, activation=lambda x: x),
        lambda: layers.Dense(4, activity_regularizer="l2"),
        lambda: layers.Resizing(4, 4, "bicubic"),
    ],
)
def test_a_layer_that_may_not_suit_xla_keeps_the_model_from_it(layer):
    assert not uses_xla(kc.accelerate(small(layer())), 32)


@pytest.mark.parametrize("name", ["entropy_capsnet", "capsnet", "efficient_capsnet"])
def test_the_papers_models_are_compiled(name):
    assert can_compile(kc.accelerate(kc.create_model(name, (28, 28, 1), 10)))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ["None True None", "None False true"]),  # the processor decides on oneDNN
        ({"TF_ENABLE_ONEDNN_OPTS": "0", "TF_CPU_ALLOCATOR_USE_BFC": "mine"}, ["0 False mine"]),
    ],
)
def test_importing_the_package_keeps_the_users_settings(given, expected):
    clean = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    script = (
        "import os, keras_capsules.hardware as h; e = os.environ.get;"
        "print(e('TF_ENABLE_ONEDNN_OPTS'), h.has_onednn(), e('TF_CPU_ALLOCATOR_USE_BFC'))"
    )
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, env=clean | given, text=True).strip() in expected
