"""Which loss a run trains with."""

import keras
import numpy as np
import pytest
from keras import layers, losses, ops

import keras_capsules as kc
from keras_capsules.models.views import view
from keras_capsules.tasks.objective import choose_objective
from tests.helpers import noise

X, Y = np.float32([[3, 1], [0.2, 0.6]]), np.array([0, 0])
SOFTMAX = np.mean(np.log(np.exp(X).sum(axis=1)) - X[:, 0])
SIGMOID = np.mean(np.log1p(np.exp(X * [-1, 1])))
MARGIN = (0.5 * 0.9**2 + 0.7**2 + 0.5 * 0.5**2) / 2


def dense(activation=None, name=None):
    return layers.Dense(2, activation, kernel_initializer="identity", name=name)


def lengths(name=None):
    return keras.Sequential([layers.Reshape((2, 1)), kc.CapsuleLength()], name=name)


class OwnSoftmax(keras.Layer):
    def call(self, x):
        return ops.softmax(x)


def model_of(head):
    return keras.Model(inputs := keras.Input((2,)), head(inputs))


def loss_of(head, given=None):
    model = model_of(head)
    loss, layer, _ = choose_objective(model, kc.get_recipe(label_smoothing=0.0), given)
    scores = view(model, [layer])(X)[layer] if layer else model(X)
    return float(ops.mean(loss(ops.array(Y), scores)))


HEADS = {
    "raw": (lambda x: dense()(x), SOFTMAX),
    "softmax activation": (lambda x: dense("softmax")(x), SOFTMAX),
    "softmax layer": (lambda x: layers.Softmax()(dense()(x)), SOFTMAX),
    "softmax operation": (lambda x: ops.softmax(dense()(x)), SOFTMAX),
    "log-softmax": (lambda x: ops.log_softmax(dense()(x)), SOFTMAX),
    "scores, then an operation": (lambda x: ops.softmax(dense(name="scores")(x)), SOFTMAX),
    "scores, then an own layer": (lambda x: OwnSoftmax()(dense(name="scores")(x)), SOFTMAX),
    "scores, then more weights": (
        lambda x: dense("softmax")(dense(name="scores")(-x) * -1),
        SOFTMAX,
    ),
    "scores with a softmax": (lambda x: dense("softmax", "scores")(x), SOFTMAX),
    "nested softmax": (
        lambda x: keras.Sequential([dense("softmax"), layers.Flatten()])(x),
        SOFTMAX,
    ),
    "an ensemble": (lambda x: layers.Average()([dense("softmax")(x) for _ in "ab"]), SOFTMAX),
    "sigmoid": (lambda x: dense("sigmoid")(x), SIGMOID),
    "scores, then a sigmoid": (lambda x: ops.sigmoid(dense(name="scores")(x)), SIGMOID),
    "lengths": (lambda x: kc.CapsuleLength()(layers.Reshape((2, 1))(x)), MARGIN),
    "nested lengths": (lambda x: lengths()(x), MARGIN),
    "nested lengths as scores": (lambda x: layers.Softmax()(lengths("scores")(x)), MARGIN),
}


@pytest.mark.parametrize("name", HEADS)
def test_the_loss_follows_what_the_model_declares(name):
    head, expected = HEADS[name]
    assert loss_of(head) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "head",
    [
        lambda x: OwnSoftmax()(x),
        lambda x: OwnSoftmax(name="scores")(x),
        lambda x: layers.Lambda(ops.softmax)(x),
        lambda x: dense("softmax")(x) * 1.0,
    ],
)
def test_a_model_that_declares_nothing_needs_a_loss(head):
    with pytest.raises(ValueError, match="loss="):
        loss_of(head)


@pytest.mark.parametrize(
    "given",
    [
        "categorical_crossentropy",
        "sparse_categorical_crossentropy",
        losses.CategoricalCrossentropy(),
        losses.SparseCategoricalCrossentropy(),
        lambda labels, scores: losses.sparse_categorical_crossentropy(labels, scores),
    ],
)
def test_a_given_loss_gets_the_labels_that_it_expects(given):
    assert loss_of(lambda x: OwnSoftmax()(x), given) == pytest.approx(SOFTMAX, rel=1e-5)


def test_train_uses_the_given_loss_and_remembers_it(train):
    x, y = noise(8, (1, 1, 2))
    model = keras.Sequential([keras.Input((1, 1, 2)), layers.Flatten(), dense("sigmoid")])
    loss = kc.MarginLoss(negative_weight=0.2)
    expected, logs = float(loss(y, model(x))), []
    spy = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, each: logs.append(each))
    arguments = kc.from_arrays(x, y), model, {"steps": 1, "validation": 0, "augment": None}
    train(*arguments, loss=loss, callbacks=[spy])
    assert logs[0]["loss"] == pytest.approx(expected, rel=1e-5)
    assert train(*arguments, resume=True).config.loss["config"]["negative_weight"] == 0.2
    with pytest.raises(ValueError, match=r"negative_weight was 0\.2 and is now 0\.5"):
        train(*arguments, resume=True, loss=kc.MarginLoss())
