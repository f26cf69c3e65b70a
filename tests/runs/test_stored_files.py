"""What users saved with a release must open in every later one. Never regenerate tests/stored."""

import shutil
from pathlib import Path

import keras
import numpy as np

import keras_capsules as kc
from tests.helpers import assert_close

STORED = Path(__file__).parents[1] / "stored"


def test_a_run_folder_of_format_1():
    run, saved = kc.load_run(STORED / "format_1/run"), np.load(STORED / "format_1/run.npz")
    assert run.class_names == list("0123456789")
    assert_close(run.predict(saved["images"]).scores, saved["scores"])
    assert run.evaluate().error == run.test_error


def test_a_model_of_every_layer_of_format_1():
    model = keras.saving.load_model(STORED / "format_1/layers.keras")
    saved = np.load(STORED / "format_1/layers.npz")
    outputs = model([saved[f"input_{number}"] for number in range(len(model.inputs))])
    for number, output in enumerate(outputs):
        assert_close(output, saved[f"output_{number}"])


def test_a_run_from_before_a_setting_existed_resumes(tmp_path):
    shutil.copytree(STORED / "format_1/run", tmp_path / "run")
    run = kc.train(out=tmp_path / "run", resume=True, verbose=False)
    assert "erase" not in run.record["settings"]["recipe"]["augment"]
    assert run.test_error == kc.load_run(STORED / "format_1/run").test_error
