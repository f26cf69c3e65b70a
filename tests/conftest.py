import os
from pathlib import Path

import keras
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import keras_capsules as kc
from keras_capsules.cli import main
from keras_capsules.hardware import exact_float32
from tests.helpers import small_digits
from tests.tiny_dinov2 import write_hub_cache

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=5 if keras.backend.backend() == "jax" else 20,  # JAX compiles for each new shape
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def without_tensorfloat32():
    with exact_float32():
        yield


@pytest.fixture(autouse=True, scope="session")
def tiny_hub(tmp_path_factory):
    """Offline, with a tiny model in place of DINOv2, in this process and those that it starts."""
    write_hub_cache(cache := tmp_path_factory.mktemp("hub"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ("HF_HUB_CACHE", str(cache)), ("HF_HUB_OFFLINE", "1"):
            patch.setenv(name, value)
            patch.setattr(f"huggingface_hub.constants.{name}", value)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def policy():
    """Sets the global precision policy for one test."""
    yield keras.config.set_dtype_policy
    keras.config.set_dtype_policy("float32")


@pytest.fixture
def real_data():
    """The folder of mnist.npz, cifar10.npz and smallnorb.npz, for the opt-in tests."""
    if "KERAS_CAPSULES_DATA" not in os.environ:
        pytest.skip("needs KERAS_CAPSULES_DATA")
    return Path(os.environ["KERAS_CAPSULES_DATA"])


@pytest.fixture(scope="session")
def digits_file(tmp_path_factory):
    """An .npz of 300 training and 100 test digits at 14x14."""
    path = tmp_path_factory.mktemp("data") / "digits.npz"
    np.savez(path, **small_digits())
    return path


@pytest.fixture(scope="session")
def run(digits_file, tmp_path_factory):
    """A finished run that has learned something."""
    settings = {"epochs": 6, "batch_size": 16, "model.width": 8}
    out = tmp_path_factory.mktemp("runs") / "run"
    return kc.train(digits_file, out=out, settings=settings, verbose=False)


@pytest.fixture
def train(tmp_path):
    def call(data, model=None, settings=None, out="run", **more):
        return kc.train(data, model, out=tmp_path / out, settings=settings, verbose=False, **more)

    return call


@pytest.fixture(scope="session")
def digits():
    return kc.from_arrays(**small_digits())


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*args):
        try:
            status = main([str(each) for each in args])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call
