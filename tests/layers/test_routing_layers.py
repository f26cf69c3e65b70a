import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from tests import transcriptions
from tests.helpers import assert_close, small_digits, to_numpy


def test_couplings_sum_to_one_over_the_parents_and_explain_the_output(rng):
    routing, children = kc.DynamicRouting(3, 4), rng.normal(size=(2, 7, 5)).astype("float32")
    couplings, votes = to_numpy(routing.couplings(children)), to_numpy(routing.votes(children))
    assert (couplings.shape, votes.shape) == ((2, 7, 3), (2, 7, 3, 4))
    assert_close(couplings.sum(axis=2), np.ones((2, 7)))
    assert_close(routing(children), kc.ops.squash((couplings[..., None] * votes).sum(axis=1)))


@pytest.mark.parametrize("kind", [kc.DynamicRouting, kc.SelfAttentionRouting])
def test_a_row_scores_the_same_alone_and_among_others(kind, rng):
    routing, children = kind(3), rng.normal(size=(32, 7, 4)).astype("float32")
    assert_close(routing(children[5:6]), routing(children)[5:6], 1e-5)


def test_capsnet_keras_weights_port_as_the_docs_say(rng):
    weights = rng.normal(size=(3, 7, 5, 4))  # parents, children, parent dim, child dim
    children, routing = rng.normal(size=(1, 7, 4)), kc.DynamicRouting(3, 5)
    routing.build(children.shape)
    routing.set_weights([weights.transpose(3, 0, 2, 1)])
    matrices = weights.swapaxes(0, 1)
    expected, *_ = transcriptions.dynamic_routing(children[0], matrices, np.zeros((3, 5)), 3, False)
    assert_close(routing(children)[0], expected)


def test_primary_capsules_scale_before_the_bias(rng):
    layer = kc.PrimaryCapsule(2, 4, 3, 2, scale=0.25, bias_initializer="ones")
    stock, x = layers.Conv2D(8, 3, 2, use_bias=False), rng.normal(size=(2, 7, 9, 3))
    layer(x), stock(x)
    stock.set_weights([layer.kernel])
    assert_close(layer(x), to_numpy(stock(x)).reshape(2, -1, 4) / 4 + 1)


def test_dropout_drops_whole_capsules():
    dropped = to_numpy(kc.CapsuleDropout(0.5)(np.ones((4, 50, 8)), training=True))
    assert {tuple(row) for row in dropped.reshape(-1, 8)} == {(0,) * 8, (2,) * 8}


def test_the_mask_keeps_the_labelled_capsule():
    capsules = np.float32([[[1, 2], [30, 40]]])
    for labels in ([0], [[0]], [[1, 0]]):
        assert to_numpy(kc.CapsuleMask()(capsules, np.array(labels))).tolist() == [[1, 2, 0, 0]]


def fit_accuracy(inputs, capsules, x, y, epochs):
    model = keras.Model(inputs, kc.CapsuleLength()(capsules))
    model.compile("adam", kc.MarginLoss(), metrics=[kc.TopKMatchAccuracy("accuracy")])
    return model, model.fit(x, y, 16, epochs, verbose=0).history["accuracy"][-1]


def test_three_stacked_routing_layers_learn_on_default_settings():
    digits, images = small_digits(400), keras.Input((14, 14, 1))
    x = layers.Conv2D(16, 3, activation="relu")(layers.Rescaling(1 / 255)(images))
    x = kc.Squash()(kc.PrimaryCapsule(4, 4, 5)(x))
    for count in (16, 12, 10):
        x = kc.DynamicRouting(count, 4)(x)
    assert fit_accuracy(images, x, digits["x_train"], digits["y_train"], 12)[1] > 0.6


@pytest.mark.parametrize("classes", [2, 100])
@pytest.mark.parametrize("head", ["routing", "voting"])
def test_heads_learn_few_and_many_classes(head, classes, rng):
    y = np.arange(400) % classes
    x = rng.normal(size=(classes, 4, 4, 8))[y] + rng.normal(0, 0.3, (400, 4, 4, 8))
    maps = keras.Input((4, 4, 8))
    if head == "routing":
        capsules = kc.DynamicRouting(classes)(kc.Squash()(kc.PrimaryCapsule(4, 4, 1, 1)(maps)))
        accuracy = fit_accuracy(maps, capsules, x, y, 8)[1]
    else:
        children = kc.DepthwiseCapsule(8, 2, 1)(maps)
        scores = kc.EntropyVoting()([children, kc.TransposeConv3DParent(classes)(children)])
        model = keras.Model(maps, scores)
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        accuracy = model.fit(x, y, 16, 12, verbose=0).history["accuracy"][-1]
    assert accuracy > 0.8


def test_signals_train_through_conv1d_features(rng):
    y = np.arange(128) % 2
    x = np.sin(np.outer(0.3 + y, np.arange(40)) + rng.uniform(0, 6, (128, 1)))[..., None]
    signals = keras.Input((40, 1))
    primary = kc.PrimaryCapsule(2, 4, 5)(layers.Conv1D(8, 5, activation="relu")(signals))
    assert fit_accuracy(signals, kc.DynamicRouting(2)(kc.Squash()(primary)), x, y, 8)[1] > 0.9


@pytest.mark.parametrize("through_primary", [False, True])
def test_text_of_any_length_trains_and_padding_changes_nothing(through_primary, rng, tmp_path):
    y = np.arange(128) % 2
    x = (rng.integers(1, 6, (128, 12)) + 5 * y[:, None]) * (
        np.arange(12) < rng.integers(5, 12, (128, 1))
    )
    words = keras.Input((None,), dtype="int32")
    mask = keras.ops.not_equal(words, 0)
    states = layers.GRU(8, return_sequences=True)(layers.Embedding(11, 8)(words), mask=mask)
    routing = kc.DynamicRouting(2, share_weights=True)
    if through_primary:
        capsules = routing(kc.Squash()(kc.PrimaryCapsule(2, 4, 3, scale=10)(states, mask=mask)))
    else:
        capsules = routing(kc.Squash()(states), mask=mask)
    model, accuracy = fit_accuracy(words, capsules, x, y, 10)
    assert accuracy > 0.9
    model.save(tmp_path / "text.keras")
    padded = np.pad(x[:4], [(0, 0), (0, 988)])
    loaded = keras.saving.load_model(tmp_path / "text.keras")
    assert_close(loaded.predict_on_batch(padded), model.predict_on_batch(x[:4]))
