"""What users saved with a release must open in every later one. Never regenerate tests/stored."""

import json
import shutil
import zlib
from pathlib import Path

import keras
import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules.data.sources import choice
from tests.helpers import assert_close, noise, tiny_model, write_folders

STORED = Path(__file__).parents[1] / "stored"


every_format = pytest.mark.parametrize("format", ["format_1", "format_2"])


@every_format
def test_a_run_folder(format):
    run, saved = kc.load_run(STORED / format / "run"), np.load(STORED / format / "run.npz")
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


@every_format
def test_an_unfinished_run_ends_as_it_would_have(format, tmp_path):
    shutil.copytree(STORED / format / "unfinished", tmp_path / "run")
    run = kc.train(out=tmp_path / "run", resume=True, verbose=False)
    expected = np.load(STORED / format / "unfinished.npz").values()
    for ours, theirs in zip(run.model.get_weights(), expected, strict=True):
        assert_close(ours, theirs, 2e-3)
    assert run.evaluate(kc.load_data().train).left_out == 4500


def test_a_run_of_format_1_goes_on_with_the_pretrained_model_of_its_day(train, tmp_path):
    """Its checkpoint is too large to store. `architecture` is as format 1 recorded it."""
    name, architecture = "entropy_compact_cifar10", "1179714 parameters, checksum 7162b72a"

    def interrupt(epoch, logs):
        if epoch:
            raise KeyboardInterrupt

    data = kc.from_arrays(*noise(4, (32, 32, 3)))
    model = kc.create_model("entropy_compact", (32, 32, 3), 2, width=64, depth=2)
    still = {"steps": 2, "evaluate_every": 1, "learning_rate": 1e-9, "validation": 0}
    stop = keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(data, model, still | {"accelerate": False}, callbacks=[stop])
    file = tmp_path / "run/run.json"
    record = json.loads(file.read_text()) | {"format_version": 1}
    record["settings"] |= {"start_from": name, "architecture": architecture}
    del record["settings"]["layer_options"]
    file.write_text(json.dumps(record))
    shutil.copytree(file.parent, tmp_path / "unstarted", ignore=shutil.ignore_patterns("check*"))
    for out, start in ("run", model), ("unstarted", kc.load_pretrained(name)):
        resumed = train(data, out=out, resume=True).model
        assert_close(*(each.get_layer("conv3").kernel for each in (resumed, start)))


def test_a_tall_image_has_the_pixels_that_a_run_of_format_1_checks():
    """That format was written with Pillow 12, which always resized across first."""
    tall = (np.arange(90 * 30 * 3) ** 2 % 251).astype("uint8").reshape(90, 30, 3)
    pixels = kc.decode_image(Image.fromarray(tall), (24, 24, 3))
    assert zlib.crc32(pixels.astype("uint8").tobytes()) == 0xF9C15905


@pytest.fixture
def folder_run(tmp_path):
    """A run of format 1 on the folder `photos`, of whose eight files it trained on six."""
    for name in ("folder_run", "photos"):
        shutil.copytree(STORED / "format_1" / name, tmp_path / name)
    record = tmp_path / "folder_run/run.json"
    record.write_text(record.read_text().replace('"/photos"', json.dumps(str(tmp_path / "photos"))))
    return kc.load_run(record.parent)


def test_a_run_without_hashes_finds_its_images_through_its_file_list(folder_run, tmp_path):
    assert folder_run.evaluate().error == folder_run.record["validation_error"]
    copy = shutil.copytree(tmp_path / "photos", tmp_path / "copy")
    for file in list(copy.glob("*/*")):
        file.rename(file.with_stem(f"renamed{file.stem}"))
    assert folder_run.evaluate(copy).left_out == 6

    report = folder_run.evaluate((tmp_path / "photos").rename(tmp_path / "moved"))
    assert (report.count, report.left_out) == (2, 6)
    assert "matched by folder and name alone" in report.notes[-1]


def test_a_run_of_format_1_on_folders_resumes_with_its_own_model(folder_run):
    run = kc.train(None, folder_run.model, out=folder_run.path, resume=True, verbose=False)
    assert run.record == folder_run.record


def test_a_run_of_format_1_resumes_without_the_arrays_that_it_passed_over(tmp_path):
    shutil.copytree(STORED / "format_1/unfinished", tmp_path / "run")
    sample, (x, y) = np.load(choice._SAMPLE_FILE), noise(4, (28, 28, 1))
    np.savez(file := tmp_path / "data.npz", **sample, x_valid=x, y_valid=y)
    record = tmp_path / "run/run.json"
    record.write_text(record.read_text().replace('"mnist_sample"', json.dumps(str(file))))
    run = kc.train(out=tmp_path / "run", resume=True, verbose=False)
    assert run.record["scored"]["validation"]["images"] == 500


def test_a_run_that_starts_from_one_without_hashes_inherits_its_images(folder_run, train, tmp_path):
    other = write_folders(tmp_path / "other", size=(6, 6), seed=1)
    with pytest.warns(UserWarning, match="could not be checked"):
        run = train(other, settings={"steps": 1}, start_from=folder_run.path)
    assert run.evaluate(tmp_path / "photos").left_out == 6


def test_a_run_without_hashes_or_data_says_what_it_cannot_check(train, tmp_path):
    data = kc.from_arrays(*noise(20))
    path = train(data, tiny_model((6, 6, 1), 2), {"steps": 1}).path
    (path / "manifest.npz").unlink()
    with pytest.raises(ValueError, match=r"manifest\.npz is missing"):
        kc.load_run(path).evaluate(data)
    record = json.loads((path / "run.json").read_text()) | {"format_version": 1}
    (path / "run.json").write_text(json.dumps(record))
    assert kc.load_run(path).evaluate(data).left_out == 18
    assert "could not be checked" in kc.load_run(path).evaluate(kc.Split(*noise(4))).notes[0]
