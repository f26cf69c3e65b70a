import json
import os
import re
import runpy
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

import keras_capsules as kc
from tests.helpers import ROOT, python, strokes, write_folders

EXAMPLES = ROOT / "examples"
LEARNS = {
    "mnist": ((24, 24, 1), 2, 60),
    "smallnorb": ((28, 28, 2), 2, 80),
    "cifar10": ((20, 20, 3), 2, 20),
    "multimnist": ((12, 12, 3), 3, 50),
}
"""Small images for each example, and the classes and epochs with which it must learn strokes."""


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(name, *args, epochs=1):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args), "--epochs", str(epochs)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return call


def percent(output):
    return float(re.search(r"(?:Test|Validation) error: ([\d.]+)%", output)[1])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_every_example_has_a_test():
    others = {"transfer", "serve", "several_machines"}
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*LEARNS, *others}


def on_strokes(example, name, epochs, rng):
    x, y = strokes(64, *LEARNS[name][:2], rng)
    np.savez("data.npz", x_train=x[:32], y_train=y[:32], x_test=x[32:], y_test=y[32:])
    return example(name, "data.npz", epochs=epochs)


@pytest.mark.parametrize("name", LEARNS)
def test_data_set_examples_lower_their_loss_and_report_an_error(name, example, rng):
    output = on_strokes(example, name, 5, rng)
    first, *later = map(float, re.findall(r"loss:? ([\d.]+)", output))
    assert min(later) < first
    assert 0 <= percent(output) <= 100


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNS)
def test_data_set_examples_learn(name, example, rng):
    assert percent(on_strokes(example, name, LEARNS[name][2], rng)) < 20  # chance is 50 or more


def test_transfer(example, tmp_path):
    backbone = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3)], name="base")
    backbone.save("base.keras")
    photos, options = (
        write_folders(tmp_path / "photos", count=20),
        ["--backbone=base.keras", "--image-size=8"],
    )
    assert percent(example("transfer", photos, *options, epochs=40)) == 0
    kept = kc.load_run("runs/entropy_compact-1").model.get_layer("base")
    np.testing.assert_equal(kept.get_weights(), backbone.get_weights())


def test_the_readmes_model_trains(tmp_path, monkeypatch):
    data = kc.load_data()
    little = kc.Data(data.train.subset(slice(32)), data.test, data.class_names)
    monkeypatch.setattr(kc, "load_data", lambda: little)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1], names)
    losses = names["model"].history.history["loss"]
    assert losses[-1] < losses[0]


def test_several_machines_alone(digits_file):
    done = python(EXAMPLES / "several_machines.py", digits_file, "--epochs=20", KERAS_BACKEND="jax")
    assert percent(done.stdout) < 40


@pytest.mark.slow
def test_two_processes_reach_the_accuracy_of_one():
    address = f"127.0.0.1:{free_port()}"

    def error(*args):
        env = {"KERAS_BACKEND": "jax", "JAX_COORDINATOR_BIND_ADDRESS": address}
        return percent(python(EXAMPLES / "several_machines.py", "--epochs=3", *args, **env).stdout)

    with ThreadPoolExecutor() as pool:
        together = ["--coordinator", address, "--machines", 2, "--rank"]
        first, second = pool.map(lambda rank: error(*together, rank), (0, 1))
    alone = error()
    print(f"two processes {first}%, one {alone}%")
    assert first == second == pytest.approx(alone, abs=1.5)
    assert first < 6


@pytest.mark.slow
def test_serving_over_http(run, tmp_path):
    pytest.importorskip("bentoml")
    import httpx
    from PIL import Image

    port = free_port()
    command = [sys.executable, "-m", "bentoml", "serve", "examples/serve.py:Classifier"]
    options = ["--host", "127.0.0.1", "--port", str(port), "--do-not-track"]
    env = os.environ | {"RUN": str(run.path), "BENTOML_HOME": str(tmp_path)}
    server = subprocess.Popen([*command, *options], cwd=ROOT, env=env)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
    try:
        for _ in range(120):
            try:
                if client.get("/readyz").is_success:
                    break
            except httpx.TransportError:
                pass
            time.sleep(0.5)
        for digit, name in zip(kc.load_data().test.images, ("a.png", "b.jpg"), strict=False):
            Image.fromarray(digit[..., 0]).save(path := tmp_path / name)
            reply = json.loads(client.post("/classify", files={"image": path.read_bytes()}).text)
            expected = run.predict(path)
            assert reply["label"] == expected.labels[0]
            np.testing.assert_allclose(
                list(reply["scores"].values()), expected.scores[0], atol=1e-5
            )
        broken = client.post("/classify", files={"image": b"not an image"})
        assert (broken.status_code, "Cannot read" in broken.text) == (400, True)
    finally:
        client.close()
        server.terminate()
        server.wait(30)
