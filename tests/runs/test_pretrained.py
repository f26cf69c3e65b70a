import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import matplotlib.font_manager
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import keras_capsules as kc
from keras_capsules.runs.pretrained import PRETRAINED
from tests.helpers import ROOT, assert_close, planned, python, write_folders

NAMES = ["entropy_capsnet_mnist", "entropy_compact_cifar10", "entropy_compact_smallnorb"]


@pytest.fixture(scope="module")
def mnist():
    return kc.load_run("entropy_capsnet_mnist")


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_each_model_takes_at_most_ten_megabytes():
    assert kc.list_pretrained() == NAMES
    for name in NAMES:
        assert sum(each.stat().st_size for each in (PRETRAINED / name).iterdir()) < 10e6


@pytest.mark.parametrize("name", NAMES)
def test_the_recipe_of_the_same_name_makes_the_model(name):
    run, (model, _, data) = kc.load_run(name), name.rpartition("_")
    classes = len(run.class_names)
    arrays = kc.from_arrays(np.full((classes, *run.image_shape), 9), range(classes))
    for preset in (None, data):  # from an .npz, and from tensorflow-datasets
        plan = planned(arrays, model, name, preset, {"precision": run.config.recipe.precision})
        assert plan.config.architecture == run.config.architecture
    assert plan.config.recipe == run.config.recipe
    assert not kc.load_pretrained(name).compiled


def test_the_mnist_model_knows_the_bundled_test_digits(mnist):
    assert mnist.evaluate("mnist_sample").error < 0.01
    with pytest.raises(ValueError, match="nothing new"):
        mnist.evaluate(kc.load_data().train)


@pytest.mark.parametrize(
    ("mode", "paper", "ink", "side"),
    [
        ("L", "black", "white", 28),
        ("RGB", "white", "black", 300),
        ("RGB", "#c8c0a8", "#3040a0", 120),
        ("RGBA", (0, 0, 0, 0), "black", 64),
    ],
)
def test_the_mnist_model_reads_any_ink_on_any_paper(mode, paper, ink, side, mnist):
    font = ImageFont.truetype(matplotlib.font_manager.findfont("DejaVu Sans"), side * 0.9)
    images = [Image.new(mode, (side, side), paper) for _ in range(10)]
    for digit, image in enumerate(images):
        ImageDraw.Draw(image).text((side / 2, side / 2), str(digit), ink, font, "mm")
    assert mnist.predict(map(png, images)).labels == list("0123456789")


def test_a_stereo_pair_is_one_file_side_by_side(rng):
    run, pair = kc.load_run(NAMES[2]), rng.integers(0, 256, (96, 96, 2), "uint8")
    file = png(Image.fromarray(np.hstack([pair[..., 0], pair[..., 1]])))
    np.testing.assert_array_equal(run.pixels(file)[0], pair)
    with pytest.raises(ValueError, match="stereo pair side by side, shaped like 192x96"):
        run.predict(png(Image.fromarray(pair[..., 0])))


def test_a_public_data_sets_classes_go_by_name_or_by_number(rng, tmp_path):
    run, images = kc.load_run(NAMES[1]), rng.integers(0, 256, (2, 32, 32, 3))
    for labels in ([3, 9], ["cat", "truck"]):
        np.savez(tmp_path / "test.npz", x_test=images, y_test=labels)
        assert run.held_out(tmp_path / "test.npz").labels.tolist() == [3, 9]


def test_a_pretrained_model_trains_further_on_other_classes(tmp_path):
    photos, settings = write_folders(tmp_path / "photos"), {"steps": 1, "learning_rate": 1e-9}
    run = kc.train(photos, start_from=NAMES[1], out=tmp_path / "run", settings=settings)
    assert (run.class_names, run.record["settings"]["start_from"]) == (["cat", "dog"], NAMES[1])
    kernels = (m.get_layer("conv3").kernel for m in (run.model, kc.load_pretrained(NAMES[1])))
    assert_close(*kernels)


def test_the_users_own_run_of_that_name_wins(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run.path, NAMES[0])
    assert kc.load_run(NAMES[0]).image_shape == (14, 14, 1)
    assert kc.load_pretrained(NAMES[0]).input_shape == (None, 28, 28, 1)


@pytest.mark.parametrize("load", [kc.load_run, kc.load_pretrained])
def test_a_mistyped_name_gets_the_nearest(load):
    with pytest.raises(ValueError, match="Did you mean 'entropy_compact_cifar10'"):
        load("entropy_compact_cifar")


@pytest.mark.slow
def test_the_wheel_holds_the_models(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", tmp_path, source]
    subprocess.run(build, check=True)
    zipfile.ZipFile(*tmp_path.glob("*.whl")).extractall(tmp_path / "site")
    code = """
import json, sys
def offline(event, args):
    assert event not in ("socket.connect", "socket.getaddrinfo"), args
sys.addaudithook(offline)
import keras_capsules as kc
print(json.dumps([kc.__file__, [kc.load_pretrained(n).name for n in kc.list_pretrained()]]))
"""
    done = python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    file, models = json.loads(done.stdout)
    assert file.startswith(str(tmp_path / "site"))
    assert models == [name.rpartition("_")[0] for name in NAMES]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_cards_error_is_recounted(name, real_data):
    card = (PRETRAINED / name / "CARD.md").read_text()
    error, mistakes, images = re.search(r"([\d.]+%) \(([\d,]+) of ([\d,]+)\)", card).groups()
    arrays = np.load(real_data / f"{name.rpartition('_')[2]}.npz")
    scores = kc.load_pretrained(name).predict(arrays["x_test"], 250, verbose=0)
    wrong = scores.argmax(axis=1) != arrays["y_test"].ravel()
    assert (f"{wrong.mean():.2%}", f"{wrong.sum():,}", f"{len(wrong):,}") == (
        error,
        mistakes,
        images,
    )
