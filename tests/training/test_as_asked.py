"""A run trains what it was asked to, and the same each time."""

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from tests.helpers import assert_close, noise, tiny_model


def test_a_layer_in_the_settings_is_copied_for_each_run(train):
    routing, data = kc.DynamicRouting(2, 4), kc.from_arrays(*noise(8, (17, 17, 1)))
    settings = {"model.routing": routing, "model.num_types": 1, "steps": 1, "decoder_weight": 0}
    first, second = (train(data, "capsnet", settings, out).model.get_weights() for out in "ab")
    np.testing.assert_equal(first, second)
    assert not routing.built


def test_a_backbone_in_the_settings_keeps_its_weights_and_is_not_changed(train):
    backbone = keras.Sequential([keras.Input((6, 6, 1)), layers.Conv2D(2, 3)], name="base")
    before, settings = backbone.get_weights(), {"model.backbone": backbone, "steps": 1}
    copy = train(kc.from_arrays(*noise(8)), settings=settings).model.get_layer("base")
    np.testing.assert_equal(backbone.get_weights(), before)
    assert 0 < np.abs(copy.get_weights()[0] - before[0]).max() < 0.01


def test_the_seed_fixes_dropout_in_an_own_model(train):
    models = [tiny_model((6, 6, 1), 2, keras.Sequential([layers.Dropout(0.5)])) for _ in "ab"]
    models[1].set_weights(models[0].get_weights())
    for out, model in zip("ab", models, strict=True):
        train(kc.from_arrays(*noise(20)), model, {"epochs": 2}, out, seed=0)
    np.testing.assert_equal(*(model.get_weights() for model in models))


def test_a_hand_built_training_split_is_shuffled(train, digits):
    order = np.argsort(digits.train.labels, kind="stable")
    x, y, weights = digits.train.images[order], digits.train.labels[order], []
    for out, training in ("a", False), ("b", True):
        keras.utils.set_random_seed(0)
        data = kc.Data(kc.Split(x, y, training), None, digits.class_names)
        weights.append(
            train(data, tiny_model((14, 14, 1), 10), {"epochs": 1}, out).model.get_weights()
        )
    np.testing.assert_equal(*weights)


def test_how_often_a_run_is_scored_does_not_change_it(train):
    weights = []
    for every in (None, 1, 4):
        keras.utils.set_random_seed(0)
        model = tiny_model((6, 6, 1), 2, layers.BatchNormalization(), layers.Dropout(0.2))
        settings = {"schedule": "exponential", "decay_rate": 0.5, "evaluate_every": every}
        settings |= {"epochs": 2, "batch_size": 6, "weight_averaging": 0.5}
        train(kc.from_arrays(*noise(20)), model, settings, str(every))
        weights.append(model.get_weights())
    np.testing.assert_equal(weights[1:], weights[:1] * 2)


def test_the_saved_weights_are_the_running_average_of_the_trained_ones(train):
    model, steps = tiny_model((6, 6, 1), 2), []
    spy = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: steps.append(model.get_weights()[0])
    )
    settings = {"steps": 12, "batch_size": 6, "weight_averaging": 0.5, "schedule": "constant"}
    run = train(kc.from_arrays(*noise(20)), model, settings, callbacks=[spy])
    average = steps[0]
    for weights in steps[1:]:
        average = 0.5 * average + 0.5 * weights
    saved = kc.load_run(run.path).model.get_weights()[0]
    assert_close(saved, average, 1e-5)
    assert np.abs(saved - steps[-1]).max() > 1e-3


@pytest.mark.parametrize("settings", [{"batch_norm_momentum": 0.0}, {"weight_averaging": 0.5}])
def test_a_batch_norm_inside_another_layer_is_found(settings, train):
    images, merge = keras.Input((1, 1, 2)), kc.BranchMerge()
    model = keras.Model(images, merge([layers.Flatten()(images)]))
    x, y = noise(16, (1, 1, 2))
    still = {"steps": 1, "validation": 0, "augment": None, "learning_rate": 1e-9}
    train(kc.from_arrays(x, y), model, still | settings)
    assert_close(merge.norm.moving_mean, [x.mean()])
    assert merge.norm.momentum == 0.99


def test_channels_first_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(keras.config, "image_data_format", lambda: "channels_first")
    with pytest.raises(ValueError, match="channels last"):
        kc.create_model("entropy_compact", (32, 32, 3), 10)


def test_a_broken_run_goes_on_from_its_own_start_if_the_earlier_run_is_replaced(train):
    def interrupt(logs):
        raise KeyboardInterrupt

    data, still = kc.from_arrays(*noise(20)), {"steps": 1, "learning_rate": 1e-9}
    base = train(data, tiny_model((6, 6, 1), 2), still, "base")
    stop = keras.callbacks.LambdaCallback(on_train_begin=interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(data, None, still, start_from=base.path, callbacks=(each for each in [stop]))
    train(data, tiny_model((6, 6, 1), 2, layers.Dense(3)), still, "base", overwrite=True)
    for _ in ("unfinished", "finished"):
        assert_close(train(data, resume=True).model.weights[0], base.model.weights[0])
