import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.acceleration import twin
from keras_capsules.acceleration.planning import Form, cheapest_form
from keras_capsules.hardware import gpu_names
from tests.helpers import assert_close

pytestmark = pytest.mark.skipif(bool(gpu_names()), reason="accelerate is for CPUs")


def users_model():
    """Branches, a shared layer, a bare operation, and convolutions that have no fast form."""
    images, shared = keras.Input((16, 16, 32)), layers.Conv2D(32, 7, padding="same")
    x = layers.BatchNormalization(momentum=0.5)(shared(images))
    x = layers.MaxPooling2D()(shared(layers.ReLU()(x)) + images)
    x = layers.Conv2D(4, 3, dilation_rate=2, activation="tanh")(x)
    return keras.Model(images, {"maps": x, "capsules": kc.PrimaryCapsule(2, 4, 3)(x)})


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.1)])
def test_the_twin_gives_the_models_outputs_at_any_batch_size(bfloat16, tolerance, rng):
    model, x = users_model(), rng.normal(size=(40, 16, 16, 32)).astype("float32")
    fast = kc.accelerate(model, bfloat16)
    assert {id(each) for each in fast.weights} == {id(each) for each in model.weights}
    for count in (33, 1, 40):
        for name, outputs in fast.predict_on_batch(x[:count]).items():
            assert outputs.dtype == "float32"
            assert_close(outputs, model(x[:count])[name], tolerance)


@pytest.mark.parametrize("name", ["users", "entropy_capsnet"])
def test_a_step_of_the_twin_is_a_step_of_the_model(name, rng):
    model = users_model() if name == "users" else kc.create_model(name, (24, 24, 1), 3)
    x = rng.uniform(0, 2, (32, *model.input_shape[1:])).astype("float32")
    y = keras.tree.map_structure(lambda t: rng.normal(size=(32, *t.shape[1:])), model.output)
    start, steps = model.get_weights(), []
    for each in model, kc.accelerate(model, bfloat16=False):
        model.set_weights(start)
        each.compile(keras.optimizers.SGD(1.0), keras.tree.map_structure(lambda _: "mse", y))
        each.train_on_batch(x, y)
        steps.append(
            np.concatenate(
                [np.ravel(a - b) for a, b in zip(model.get_weights(), start, strict=True)]
            )
        )
    assert_close(steps[1], steps[0], 5e-3)


@pytest.mark.parametrize("name", ["entropy_capsnet", "capsnet"])
def test_gradients_in_bfloat16_point_where_the_models_do(name, monkeypatch):
    monkeypatch.setattr(twin, "has_bfloat16", lambda: True)
    options = {"num_types": 2} if name == "capsnet" else {}
    model, digits = kc.create_model(name, (28, 28, 1), 10, **options), kc.load_data().test
    loss = kc.MarginLoss() if name == "capsnet" else "sparse_categorical_crossentropy"
    start, steps = model.get_weights(), []
    for each in model, kc.accelerate(model):
        model.set_weights(start)
        kernels = [(w, w.numpy()) for w in model.trainable_weights if w.name == "kernel"]
        each.compile(keras.optimizers.SGD(1.0), loss)
        each.train_on_batch(digits.images[:64].astype("float32"), digits.labels[:64])
        steps.append([weight.numpy() - before for weight, before in kernels])
    errors = [np.linalg.norm(b - a) / np.linalg.norm(a) for a, b in zip(*steps, strict=True)]
    assert max(errors) < 0.2
    if keras.backend.backend() == "tensorflow":  # the twin of JAX does not round
        assert max(errors) > 1e-3


def test_frozen_layers_stay_frozen(rng):
    model = kc.create_model("entropy_compact", (8, 8, 1), 2)
    frozen = [model.get_layer(name) for name in ("conv1", "norm1")]
    for layer in frozen:
        layer.trainable = False
    before = [layer.get_weights() for layer in frozen]
    fast = kc.accelerate(model)
    fast.compile("adam", "sparse_categorical_crossentropy")
    fast.train_on_batch(rng.uniform(0, 255, (4, 8, 8, 1)), np.arange(4) % 2)
    np.testing.assert_equal([layer.get_weights() for layer in frozen], before)


@pytest.mark.parametrize("engine", ["onednn", "xla", "eigen"])
def test_forms_follow_the_size_of_the_work(engine):
    primary = (None, 20, 20, 256), (9, 9, 256, 256), (2, 2), "valid"
    assert cheapest_form(128, *primary, False, engine) == Form("fourier", "float32")
    single = "patches" if engine == "xla" else "direct"
    assert cheapest_form(1, *primary, False, engine) == Form(single, "float32")
    pointwise = (None, 28, 28, 64), (1, 1, 64, 64), (1, 1), "same"
    assert cheapest_form(128, *pointwise, False, engine).method == "direct"
    assert cheapest_form(128, *primary, True) == Form("fourier", "bfloat16")


def test_no_bfloat16_without_the_hardware_and_no_twin_on_a_gpu(monkeypatch, rng):
    model, x = users_model(), rng.normal(size=(32, 16, 16, 32)).astype("float32")
    monkeypatch.setattr(twin, "has_bfloat16", lambda: False)
    assert_close(kc.accelerate(model)(x)["maps"], model(x)["maps"], 1e-4)
    monkeypatch.setattr(twin, "gpu_names", lambda: ["a GPU"])
    assert kc.accelerate(model) is model
