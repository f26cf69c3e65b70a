import csv
import io
import json
import re
import shutil
import warnings

import keras
import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules.data.manifest import Manifest
from keras_capsules.hardware import smallest_batch
from keras_capsules.runs.inference import in_batches
from tests.helpers import assert_close, noise, tiny_model, write_folders


def test_every_form_of_an_image_gets_the_scores_of_its_file(run, tmp_path):
    x = noise(1, run.image_shape)[0][0]
    image = Image.fromarray(x[..., 0])
    image.save(path := tmp_path / "a.png")
    image.save(buffer := io.BytesIO(), "PNG")
    expected = run.predict(path).scores
    with path.open("rb") as file:
        forms = [image, buffer, file, path.read_bytes(), x, x[..., 0], x / 255, keras.ops.array(x)]
        for form in forms:
            assert_close(run.predict(form).scores, expected)
        assert_close(run.predict([*forms, path]).scores, np.repeat(expected, 9, axis=0))
    assert_close(run.predict(np.array([str(path)])).scores, expected)


@pytest.mark.parametrize(
    "shape", [(9, 9), (30, 30, 1), (30, 30, 3), (14, 14, 3), (2, 1, 14, 14), (5,)]
)
def test_an_array_of_the_wrong_size_is_named_by_its_own_shape(shape, run):
    with pytest.raises(ValueError, match=rf"\(14, 14, 1\).*has shape {re.escape(str(shape))}"):
        run.predict(np.zeros(shape, "uint8"))


def test_only_scoring_reads_the_manifest(train, monkeypatch):
    load, reads, (x, y) = Manifest.load, [], noise(20)
    monkeypatch.setattr(Manifest, "load", lambda file: reads.append(file) or load(file))
    path = train(data := kc.from_arrays(x, y), tiny_model((6, 6, 1), 2), {"steps": 1}).path
    run, stale = kc.load_run(path), kc.load_run(path)
    run.predict(x)
    assert not reads
    assert (run.evaluate(data).left_out, run.evaluate(data).left_out, len(reads)) == (18, 18, 1)
    (path / "manifest.npz").write_text("written over in place")
    with pytest.raises(ValueError, match="has changed"):
        stale.evaluate(data)


def test_floats_are_read_on_the_scale_of_the_training_images(train, rng):
    x = rng.uniform(0, 1, (40, 6, 6, 1))
    run = train(kc.from_arrays(x, np.arange(40) % 2), tiny_model((6, 6, 1), 2), {"steps": 1})
    run, x[0, 0, 0] = kc.load_run(run.path), 2.1
    expected = run.model(x * 255)
    assert_close(run.predict(x).scores, expected)
    assert_close(run.predict(x[0]).scores, expected[:1])
    assert_close(kc.analysis.layer_outputs(run, x, "output")[0], expected)
    whole = (x[1:] * 255).round()
    for form in (whole, whole.astype("uint8")):
        assert_close(run.predict(form).scores, run.model(whole))
    with pytest.raises(ValueError, match="Divide it by 255"):
        run.predict(x[1:] * 255)


def test_a_dark_image_is_never_brightened(run, rng):
    x = rng.uniform(0, 255, (2, *run.image_shape))
    x[0] /= 200
    assert_close(run.predict(x).scores, run.model(x))
    with pytest.raises(ValueError, match="If 1 is white, multiply it by 255"):
        run.predict(x[:1])
    with pytest.raises(ValueError, match="If 1 is white"):  # whatever else is among such images
        run.predict(x[[0, 0, 1]])


def test_a_run_on_dim_images_takes_them_as_they_are(train):
    x, y = noise(20)
    data = kc.Data(kc.Split(x / 255, y), None, ["a", "b"])
    run = train(data, tiny_model((6, 6, 1), 2), {"steps": 1})
    assert_close(run.pixels(x / 255), x / 255)


def test_scores_that_are_not_finite_are_an_error(run, command, tmp_path):
    broken = kc.load_run(shutil.copytree(run.path, tmp_path / "run"))
    broken.model.set_weights([each * 1e30 for each in broken.model.get_weights()])
    broken.model.save("run/model.keras")
    for args in (["predict", "run", write_folders(tmp_path / "photos")], ["evaluate", "run"]):
        status, out, err = command(*args)
        assert (status, out, "not finite" in err) == (1, "", True)


@pytest.mark.parametrize("names", ["012345678", "0123456789x", "0123456788"])
def test_class_names_must_fit_the_model(names, run, tmp_path):
    shutil.copytree(run.path, tmp_path / "run")
    (tmp_path / "run/run.json").write_text(json.dumps(run.record | {"class_names": list(names)}))
    with pytest.raises(ValueError, match=r"run\.json is damaged"):
        kc.load_run(tmp_path / "run")


@pytest.mark.parametrize(
    ("count", "side", "sizes"),
    [(1, 512, [smallest_batch()]), (9, 512, [4] * 3), (5, 8, [5]), (130, 8, [128] * 2)],
)
def test_batches_are_no_larger_than_the_data_needs_or_memory_allows(count, side, sizes):
    x, seen = np.arange(count).reshape(-1, 1, 1, 1) * np.ones((side, side, 1)), []
    found = in_batches(lambda batch: seen.append(len(batch)) or batch[:, 0, 0, 0], x)
    assert (seen, found.tolist()) == (sizes, list(range(count)))


def test_no_images_get_a_message(run):
    for call in (run.predict, lambda x: kc.analysis.layer_outputs(run.model, x, "scores")):
        with pytest.raises(ValueError, match=r"(?i)no images"):
            call(np.zeros((0, *run.image_shape)))


def test_names_that_the_font_lacks_become_numbers_with_a_legend(train, tmp_path):
    photos = write_folders(tmp_path / "photos", ["cat", "犬"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        run = train(photos, settings={"steps": 1})
        kc.analysis.explain(run, photos, tmp_path / "plots", labels=np.ones(12, int))
    for folder in (run.path, tmp_path / "plots"):
        rows = csv.reader((folder / "legend.csv").read_text("utf-8").splitlines())
        assert list(rows) == [["label", "class"], ["#1", "犬"]]


def test_a_notebook_shows_the_summary_as_text(run, tmp_path):
    shown = kc.load_run(shutil.copytree(run.path, tmp_path / "<b>"))._repr_html_()
    assert f"Test error: {run.test_error:.2%} (100 scored, 0 left out)" in shown
    assert "&lt;b&gt;" in shown
