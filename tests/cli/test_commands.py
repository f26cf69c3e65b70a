import csv
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules.hardware import smallest_batch
from tests.helpers import ROOT, python, small_digits, write_folders


def test_photos_train_with_no_code_and_no_noise(tmp_path, command):
    write_folders(tmp_path / "photos", ["=dark", "light"], count=20)
    launcher = ROOT / "keras_capsules_launcher.py"
    done = python(
        launcher, "train", "photos", "--epochs", 12, "--set", "batch_size=8", cwd=tmp_path
    )
    assert done.stderr == ""
    for words in ("Device: ", " left", "Validation error: 0.00%", "runs/entropy_photo-1"):
        assert words in done.stdout

    _, out, _ = command("predict", "runs/entropy_photo-1", "photos/light/0.png", "photos/=dark")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["label"] for row in rows] == ["light"] + ["'=dark"] * 20
    assert (
        "Validation error: 0.00%"
        in command("train", "--resume", "--out", "runs/entropy_photo-1")[1]
    )


def test_predict_gives_the_models_scores(command, run):
    image = small_digits()["x_test"][0]
    Image.fromarray(image[..., 0]).save("a, b.png")
    status, out, _ = command("predict", run.path, "a, b.png", "--all-scores")
    header, row = csv.reader(io.StringIO(out))
    scores = np.asarray(run.model(image[None]))[0]
    assert (status, header[:4]) == (0, ["path", "label", "score", "score_0"])
    assert row[:2] == ["a, b.png", str(scores.argmax())]
    np.testing.assert_allclose(np.float32(row[2:]), [scores.max(), *scores], atol=1e-4)


@pytest.mark.skipif(smallest_batch() == 1, reason="for oneDNN on a processor without AVX-512")
def test_one_image_does_not_reach_onednns_reference_code():
    args = "predict", "entropy_capsnet_mnist", ROOT / "examples/digit.png"
    log = python(ROOT / "keras_capsules_launcher.py", *args, ONEDNN_VERBOSE="1").stdout
    kernels = re.findall(r"exec,cpu,convolution,(\w+)", log)
    assert kernels
    assert "ref" not in kernels
    assert log.count("digit.png") == 1


def test_evaluate_matches_classes_by_name(command, run):
    digits = small_digits()
    sevens = digits["y_test"] == 7
    np.savez("sevens.npz", x_test=digits["x_test"][sevens], y_test=["7"] * sevens.sum())
    out = command("evaluate", run.path)[1]
    assert f"Error: {run.test_error:.2%}" in out
    assert all(words in out for words in ("precision", "recall", "Balanced", "Majority baseline"))
    assert (
        f"Accuracy: {run.evaluate().recall[7]:.2%}"
        in command("evaluate", run.path, "sevens.npz")[1]
    )


def test_export_and_explain(command, run, tmp_path):
    assert command("export", run.path, "--format", "savedmodel", "--out", "served")[0] == 0
    assert (tmp_path / "served/saved_model.pb").exists()
    assert (
        "mistakes.png" in command("explain", run.path, "--out", "plots", "--compare", run.path)[1]
    )


def test_settings_reach_the_recipe_and_the_model(command, digits_file, tmp_path):
    (tmp_path / "mine.toml").write_text("batch_size = 100\nsteps = 9")
    options = ["--set", "model.width=2", "--set", "model.terms=divergence"]
    command("train", digits_file, "--recipe", "mine.toml", "--steps", 1, *options, "--out", "run")
    run = kc.load_run("run")
    assert (run.record["steps"], run.record["settings"]["recipe"]["batch_size"]) == (1, 100)
    assert run.model.get_layer("scores").terms == ("divergence",)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("train --epochs many", "invalid int"),
        ("train --epochs 0", "epochs"),
        ("train --seed -1", "seed"),
        ("train --model capsulenet", "Did you mean 'capsnet'"),
        ("train --recipe quik", "Did you mean 'quick'"),
        ("train --recipe absent.toml", "absent.toml"),
        ("train --set batch_size", "KEY=VALUE"),
        ("train --set model.center=maybe", "model.center"),
        ("train --set class_weights.cat=2", "Unknown class 'cat'"),
        ("train --model cnn --set decoder_weight=0.1", "class_capsules"),
        ("train --resume", "--out"),
        ("train --resume --out typo", "no run to resume in typo"),
        ("train --out run", "already holds a run. Give another --out, or --resume"),
        ("train --out run --resume --seed 1", "seed was 0 and is now 1"),
        ("train run/run.json", "not a whole .npz"),
        ("evaluate .", "not a run"),
        ("evaluate run mnist_sample", "takes images of shape"),
        ("predict run absent.png", "absent.png"),
        ("export run --out run/model.keras --overwrite", "not an export"),
    ],
)
def test_a_mistake_is_one_line_and_a_failing_status(args, message, command, run, tmp_path):
    shutil.copytree(run.path, "run")
    status, _, err = command(*args.split())
    assert status != 0
    assert message in err
    assert err.count("\n") == 1
    assert [each.name for each in tmp_path.iterdir()] == ["run"]


def test_the_readmes_digit_is_read_as_it_shows(command):
    shown = re.search(r"\$ keras-capsules (.*)\n(.*\n.*)\n```", (ROOT / "README.md").read_text())
    shutil.copytree(ROOT / "examples", "examples")
    status, out, _ = command(*shown[1].split())
    (*words, score), (*expected, near) = (re.split(r",|\s+", t.strip()) for t in (out, shown[2]))
    assert (status, words) == (0, expected)
    assert float(score) == pytest.approx(float(near), abs=0.002)


def test_a_pretrained_name_stands_for_a_run(command):
    name = "entropy_capsnet_mnist"
    assert "Error: 0." in command("evaluate", name, "mnist_sample")[1]
    before = {path: path.stat().st_mtime for path in kc.load_run(name).path.iterdir()}
    assert command("export", name, "--format", "savedmodel", "--out", "served")[0] == 0
    assert {path: path.stat().st_mtime for path in kc.load_run(name).path.iterdir()} == before
