from pathlib import Path

import keras
import pytest

import keras_capsules as kc
from keras_capsules import hardware
from tests.helpers import ROOT, noise, python, tiny_model


def test_on_two_logical_devices():
    file = Path(__file__).with_name("on_two_devices.py")
    done = python("-m", "pytest", file, "-q", check=False, cwd=ROOT, KERAS_BACKEND="tensorflow")
    assert done.returncode == 0, done.stdout[-5000:]


def test_running_out_of_memory_names_the_batch_size(train):
    import tensorflow as tf

    def exhaust(batch, logs):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")

    full = keras.callbacks.LambdaCallback(on_train_batch_end=exhaust)
    with pytest.raises(MemoryError, match="batch size of 16"):
        train(
            kc.from_arrays(*noise(40)),
            tiny_model((6, 6, 1), 2),
            {"batch_size": 16},
            callbacks=[full],
        )


def test_a_gpu_that_could_not_be_loaded_is_mentioned(train, monkeypatch):
    monkeypatch.setattr(hardware.shutil, "which", lambda name: name)
    monkeypatch.setattr(hardware, "gpu_names", list)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.warns(UserWarning, match="could not load CUDA"):
        train(kc.from_arrays(*noise(8)), tiny_model((6, 6, 1), 2), {"steps": 1})
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert hardware.unused_gpu() is None
