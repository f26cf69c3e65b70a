import keras
import numpy as np
import pytest
from keras import callbacks, layers

import keras_capsules as kc
from tests.helpers import assert_close, noise, tiny_model

OVERFITS = {"epochs": 40, "validation": 0.5, "learning_rate": 0.03, "augment": None}


@pytest.fixture(scope="module")
def unlearnable():
    return kc.from_arrays(*noise(60), *noise(20, seed=1))


def table(run):
    return np.genfromtxt(run.path / "history.csv", delimiter=",", names=True)


def test_callbacks_see_one_training_of_the_stock_model(train, digits, tmp_path):
    events = []

    class Spy(callbacks.Callback):
        def on_train_begin(self, logs):
            events.append("begin")

        def on_train_batch_end(self, batch, logs):
            events.append((batch, self.model.get_weights()[0].sum()))

        def on_epoch_end(self, epoch, logs):
            events.append((epoch, dict(logs), self.model))

        def on_train_end(self, logs):
            events.append("end")

    best = callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras", "val_accuracy")
    settings = {"epochs": 2, "batch_size": 135, "model.width": 4, "precision": "mixed_bfloat16"}
    settings["calibrate"] = False
    run = train(digits, settings=settings, callbacks=[Spy(), best])
    assert [each[0] for each in events] == ["b", 0, 1, 0, 0, 1, 1, "e"]
    assert len({events[step][1] for step in (1, 2, 4, 5)}) == 4
    _, logs, model = events[-2]
    assert model is run.model
    assert logs.keys() == {"loss", "accuracy", "val_loss", "val_accuracy"}
    assert logs["val_accuracy"] == 1 - run.record["validation_error"]
    saved = keras.saving.load_model(tmp_path / "2.keras")
    assert_close(saved(digits.test.images), run.model(digits.test.images), 1e-6)
    assert getattr(kc.load_run(run.path).model, "optimizer", None) is None


def test_val_loss_is_the_training_loss_on_the_validation_images(train):
    data = kc.from_arrays(*noise(20), None, None, *noise(10, seed=1))
    run = train(
        data, tiny_model((6, 6, 1), 2), {"epochs": 2, "label_smoothing": 0.0, "calibrate": False}
    )
    given = np.asarray(run.model(data.validation.images))[range(10), data.validation.labels]
    assert table(run)["validation_loss"][-1] == pytest.approx(-np.log(given).mean(), rel=1e-4)


def test_tensorboard_gets_training_and_validation_scalars(train, unlearnable, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    board = callbacks.TensorBoard(tmp_path / "logs", histogram_freq=1)
    train(unlearnable, tiny_model((6, 6, 1), 2), {"epochs": 2}, callbacks=[board])
    for part in ("train", "validation"):
        events = EventAccumulator(str(tmp_path / "logs" / part)).Reload()
        assert [each.step for each in events.Tensors("epoch_accuracy")] == [0, 1]


@pytest.mark.parametrize("averaging", [0.0, 0.5])
def test_both_kinds_of_early_stopping_keep_the_best_weights(averaging, train, unlearnable):
    runs, settings = [], OVERFITS | {"weight_averaging": averaging}
    stopper = callbacks.EarlyStopping(patience=3, restore_best_weights=True)
    for out, changes, given in ("a", {"patience": 3}, []), ("b", {}, [stopper]):
        keras.utils.set_random_seed(0)
        model = tiny_model((6, 6, 1), 2)
        runs.append(run := train(unlearnable, model, settings | changes, out, callbacks=given))
        best = (rows := table(run))["validation_loss"].argmin()
        assert len(rows) == best + 4 < 40
        assert run.record["validation_error"] == rows["validation_error"][best]
        assert run.test_error == kc.load_run(run.path).evaluate(unlearnable).error
    np.testing.assert_equal(*(each.model.get_weights() for each in runs))


def test_patience_survives_a_break(train, unlearnable):
    def attempt(out, **more):
        keras.utils.set_random_seed(0)
        return train(unlearnable, tiny_model((6, 6, 1), 2), OVERFITS | {"patience": 3}, out, **more)

    def interrupt(epoch, logs):
        if epoch == len(table(whole)) - 1:
            raise KeyboardInterrupt

    whole = attempt("whole")
    with pytest.raises(KeyboardInterrupt):
        attempt("broken", callbacks=[callbacks.LambdaCallback(on_epoch_begin=interrupt)])
    resumed = attempt("broken", resume=True)
    np.testing.assert_equal(resumed.model.get_weights(), whole.model.get_weights())


def test_early_stopping_on_accuracy_and_from_the_command(train, unlearnable, command):
    stopper = callbacks.EarlyStopping("val_accuracy", patience=2)
    rows = table(train(unlearnable, tiny_model((6, 6, 1), 2), OVERFITS, callbacks=[stopper]))
    assert len(rows) == rows["validation_error"].argmin() + 3
    np.savez("noise.npz", x_train=unlearnable.train.images, y_train=unlearnable.train.labels)
    assert "Stopped early" in command("train", "noise.npz", "--patience", 1)[1]


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"validation": 0, "patience": 1}, [], "needs validation images"),
        ({"validation": 0}, [callbacks.EarlyStopping()], "needs validation images"),
        ({}, [callbacks.ReduceLROnPlateau()], "`schedule` sets the rate"),
    ],
)
def test_what_cannot_work_is_refused_before_training(
    settings, given, message, train, unlearnable, tmp_path
):
    with pytest.raises(ValueError, match=message):
        train(unlearnable, tiny_model((6, 6, 1), 2, layers.Dense(2)), settings, callbacks=given)
    assert not any(tmp_path.iterdir())
