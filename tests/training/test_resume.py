import errno
import os
import random
import signal
import subprocess
import sys
import time

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.training.progress import Display
from tests.helpers import ROOT, noise, small_digits, tiny_model


def attempt(out, resume=False, data=None, **changes):
    """Has every kind of state: dropout seeds, batch-norm statistics and Adam's averages."""
    keras.utils.set_random_seed(0)
    model = tiny_model((14, 14, 1), 10, layers.BatchNormalization(), layers.Dropout(0.3))
    settings = {"epochs": 3, "weight_averaging": 0.9} | changes
    data = kc.from_arrays(**data or small_digits())
    return kc.train(data, model, out=out, settings=settings, resume=resume, verbose=False)


def ctrl_c(monkeypatch):
    def interrupt(self, step, total):
        if step == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr(Display, "step", interrupt)
    return KeyboardInterrupt


def full_disk(monkeypatch):
    savez, calls = np.savez, []

    def half_written(path, *args, **kwargs):
        savez(path, *args, **kwargs)
        calls.append(path)
        if len(calls) == 2:
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", half_written)
    return OSError


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return attempt(tmp_path_factory.mktemp("unbroken"))


@pytest.mark.parametrize("accident", [ctrl_c, full_disk])
def test_a_resumed_run_equals_an_unbroken_one(accident, unbroken, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(accident(patch), match="resume=True"):
        attempt(tmp_path)
    with pytest.raises(ValueError, match="has not finished"):
        kc.load_run(tmp_path)
    with pytest.raises(ValueError, match=r"recipe\.batch_size was 64 and is now 32"):
        attempt(tmp_path, resume=True, batch_size=32)
    with pytest.raises(ValueError, match=r"data_contents\.train was '300 images"):
        attempt(tmp_path, resume=True, data=small_digits(299))

    steps = []
    monkeypatch.setattr(Display, "step", lambda self, step, total: steps.append(step))
    resumed = attempt(tmp_path, resume=True)
    assert min(steps) == 6
    np.testing.assert_equal(resumed.model.get_weights(), unbroken.model.get_weights())
    assert (tmp_path / "history.csv").read_text() == (unbroken.path / "history.csv").read_text()


def test_a_resumed_run_knows_its_loss_by_more_than_its_name(train):
    def attempt(weight, **more):
        def loss(labels, scores):
            return weight * keras.losses.sparse_categorical_crossentropy(labels, scores)

        data, model = kc.from_arrays(*noise(20)), tiny_model((6, 6, 1), 2)
        return train(data, model, {"steps": 1}, loss=lambda *pair: loss(*pair), **more)

    def interrupt(logs):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attempt(1, callbacks=[keras.callbacks.LambdaCallback(on_train_begin=interrupt)])
    for _ in ("unfinished", "finished"):
        with pytest.raises(ValueError, match="the loss is another one"):
            attempt(1.01, resume=True)
        assert attempt(1, resume=True).record["status"] == "finished"


@pytest.mark.slow
def test_ten_kills_at_random_moments_change_no_weight(digits_file, tmp_path):
    def start(out):
        command = [sys.executable, ROOT / "keras_capsules_launcher.py", "train", digits_file]
        options = ["--epochs", "80", "--set", "decoder_weight=0.0005", "--resume", "--out", out]
        return subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True)

    moments = random.Random(0)
    for kill in range(10):
        with start(tmp_path / "broken") as process:
            wanted = "Device" if kill % 4 == 0 else "epoch"
            assert any(line.startswith(wanted) for line in process.stdout)
            time.sleep(moments.uniform(0, 0.6))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    for out in ("broken", "whole"):
        with start(tmp_path / out) as process:
            assert ("Resuming" in process.stdout.read()) == (out == "broken")
    broken, whole = (kc.load_run(tmp_path / out) for out in ("broken", "whole"))
    np.testing.assert_equal(broken.model.get_weights(), whole.model.get_weights())


def test_a_changed_setting_inside_a_router_is_refused(train):
    def attempt(iterations, **more):
        options = {"model.width": 1, "model.num_types": 1, "steps": 1}
        settings = options | {"model.routing": kc.DynamicRouter(iterations)}
        return train(kc.from_arrays(*noise(20)), "sr_capsnet", settings, **more)

    attempt(1)
    attempt(1, resume=True)
    with pytest.raises(ValueError, match="layer_options was"):
        attempt(2, resume=True)
