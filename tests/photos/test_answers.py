"""Calibration, familiarity, mistakes, heat maps and exports."""

import csv
import importlib.util
import io
import shutil

import keras
import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules.models.temperature import without_temperature
from keras_capsules.runs.familiarity import SHRINKAGE, Classes, Gallery
from keras_capsules.runs.formats import FORMATS
from keras_capsules.runs.resizing import framed
from keras_capsules.tasks.calibration import fit_temperature, tempered
from tests.helpers import assert_close, to_numpy


@pytest.mark.parametrize("independent", [False, True])
def test_the_temperature_undoes_overconfidence(independent, rng):
    logits = rng.normal(0, 1.5, (4000, 3))
    noise = (rng.logistic if independent else rng.gumbel)(size=logits.shape)
    labels = logits + noise > 0 if independent else (logits + noise).argmax(axis=1)
    scores = to_numpy((keras.ops.sigmoid if independent else keras.ops.softmax)(2 * logits))
    assert fit_temperature(labels, scores, independent) == pytest.approx(2, rel=0.1)


def test_a_perfect_split_gives_the_confidence_that_its_size_allows():
    scores = np.tile([0.8, 0.2], (18, 1))
    temperature = fit_temperature(np.zeros(18), scores, False)
    assert 0.94 < float(tempered(scores, temperature, False)[0, 0]) <= 19 / 20


def test_a_tiny_perfect_split_does_not_make_the_model_less_sure():
    assert fit_temperature(np.zeros(2), np.tile([0.9, 0.1], (2, 1)), False) == 1


def test_few_images_leave_the_usual_temperature_and_many_overrule_it():
    scores = np.tile([0.9, 0.1], (4000, 1))
    assert fit_temperature(np.zeros(2), scores[:2], False, usual=0.5) == 0.5
    labels = 1 * (np.arange(4000) % 10 == 0)
    assert fit_temperature(labels, scores, False, usual=0.5) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("count", [6, 60])
def test_likeness_follows_the_mahalanobis_distance_to_the_nearest_class(count, rng):
    x = rng.normal(1, np.geomspace(0.1, 3, 12), (count + 5, 12))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    train, new, targets = x[5:], x[:5], np.arange(count) % 3
    centres = np.array([train[targets == each].mean(axis=0) for each in range(3)])
    covariance = np.cov((train - centres[targets]).T)
    inverse = np.linalg.inv(covariance / (SHRINKAGE * covariance.diagonal().mean()) + np.eye(12))
    squares = np.array([min((a - c) @ inverse @ (a - c) for c in centres) for a in new])
    assert_close(Classes.of(train, targets).likeness(new), 1 - squares / 2)


def test_a_gallery_without_classes_ranks_the_cosine_to_the_nearest_image(tmp_path):
    arrays = {"features": np.eye(2, 3, dtype="float16"), "rows": [0, 1], "usual": [0.4, 0.6, 0.8]}
    np.savez(tmp_path / "gallery.npz", **arrays)
    found = Gallery.load(tmp_path / "gallery.npz").familiarity(np.array([[3, 0, 4], [3, 4, 0.0]]))
    assert_close(found, [0.5, 0.75])


@pytest.mark.parametrize(("width", "seen", "bars"), [(24, (2, 21), 0), (60, (10, 49), 10)])
def test_a_crop_keeps_the_middle_and_at_least_two_thirds(width, seen, bars):
    columns = np.tile(np.arange(width, dtype="uint8"), (20, 1))
    side = seen[1] - seen[0] + 1
    found = kc.decode_image(Image.fromarray(columns), (side, side, 1), "crop")[..., 0]
    assert (found[bars : side - bars] == np.arange(seen[0], seen[1] + 1)).all()
    assert (found[:bars] == 128).all() and (found[side - bars :] == 128).all()


def test_familiarity_passes_over_an_images_own_group_and_flags_what_lies_beyond_all(rng):
    first, new = rng.normal(1, 1, (2, 20, 16))
    train, kin = np.concatenate([first, first + 1e-3]), np.arange(40) % 20
    gallery = Gallery.of(train, np.zeros(40), np.arange(40), train[:0], kin)
    assert 0.3 < np.median(gallery.familiarity(new)) < 0.7
    assert gallery.familiarity(-new).max() < 0.02


def test_the_saved_model_holds_the_temperature(run):
    run, x = kc.load_run(run.path), run.held_out().images
    assert run.record["temperature"] != 1
    raw = to_numpy(without_temperature(run.model)(x)) ** (1 / run.record["temperature"])
    assert_close(run.model(x), raw / raw.sum(axis=1, keepdims=True))
    report = run.evaluate()
    assert report.calibration_error == pytest.approx(run.record["calibration_error"], abs=1e-4)
    assert f"Calibration error: {report.calibration_error:.2%}" in str(report)


def test_predict_counts_unfamiliar_images(command, photo_run, photos, run):
    Image.new("RGB", (40, 90), "blue").save("odd.png")
    status, out, error = command(
        "predict", photo_run.path, photos / "cat/0.png", "odd.png", "--familiarity"
    )
    known, odd = (float(row["familiarity"]) for row in csv.DictReader(io.StringIO(out)))
    assert status == 0 and 0 <= odd < 0.02 < known <= 1
    assert error.startswith("1 of 2 images are unlike the training images")
    assert "has no gallery" in command("predict", run.path, "odd.png", "--familiarity")[2]


def test_mistakes_are_listed_and_replace_no_other_file(command, photo_run, photos, tmp_path):
    (tmp_path / "new/cat").mkdir(parents=True)
    for name, source in ("=wrong", "dog"), ("right", "cat"):
        Image.open(photos / source / "0.png").rotate(180).save(f"new/cat/{name}.png")
    for _ in range(2):
        assert command("evaluate", photo_run.path, "new", "--mistakes=m.csv")[0] == 0
    header, (*row, score) = csv.reader((tmp_path / "m.csv").read_text().splitlines())
    assert (header, row) == (
        ["path", "label", "predicted", "score"],
        ["cat/=wrong.png", "cat", "dog"],
    )
    assert 0.5 < float(score) <= 1
    (mine := tmp_path / "labels.csv").write_text("path,label\n")
    assert command("evaluate", photo_run.path, "--mistakes", mine)[0] == 1
    assert mine.read_text() == "path,label\n"


@pytest.mark.parametrize("backbone", [False, True])
def test_the_heat_lies_on_the_object(backbone):
    image = np.zeros((1, 28, 28, 2), "float32")
    image[..., 1], image[0, 4:10, 18:24, 0] = 1, 255
    pooling = (
        kc.FeaturePooling(name="features") if backbone else keras.layers.GlobalAveragePooling2D()
    )
    scores = keras.layers.Dense(2, kernel_initializer="identity", name="scores")
    images = keras.Input((28, 28, 2))
    (heat,) = kc.analysis.heat_maps(keras.Model(images, scores(pooling(images))), image)
    row, column = np.multiply(np.unravel_index(heat.argmax(), heat.shape), 28 / len(heat))
    assert len(heat) >= 14 and 4 <= row < 10 and 18 <= column < 24


def test_explain_shows_the_nearest_training_images(command, photo_run, photos, tmp_path):
    trained = next(
        r["path"]
        for r in csv.DictReader((photo_run.path / "splits.csv").open())
        if r["split"] == "train"
    )
    shutil.copy(photos / trained, "mine.png")
    assert "heat_maps.png" in command("explain", photo_run.path, "mine.png", "--out=plots")[1]
    arrays = np.load(tmp_path / "plots/arrays.npz")
    assert arrays["heat_maps"].shape == (1, 8, 8)
    assert all(name.startswith("cat/") for name in arrays["nearest"][0])
    found = kc.analysis.nearest_images(photo_run, photo_run.pixels("mine.png"))
    assert_close(found.images[0], photo_run.pixels([photos / name for name in found.names[0]]))


@pytest.mark.parametrize("framing", ["stretch", "pad", "crop"])
@pytest.mark.parametrize("size", [(20, 30), (7, 5), (333, 500), (101, 40), (50, 61), (40, 71)])
def test_an_export_resizes_as_the_decoder_does(framing, size, rng):
    pixels = rng.integers(0, 256, (*size, 3), "uint8")
    expected = kc.decode_image(Image.fromarray(pixels), (20, 30, 3), framing)
    gaps = np.abs(framed(pixels[None], 20, 30, framing)[0] - expected)
    assert gaps.max() < 1.5 and gaps.mean() < 0.1  # a value that ends in a half may go either way


def test_an_export_rounds_only_the_images_that_have_8_bit_pixels():
    rows = np.float32([[0, 2], [0, 2.5], [0, 1]]).reshape(3, 1, 2, 1)
    expected = [[0, 1, 2, 2], [0, 0.625, 1.875, 2.5], [0, 0.25, 0.75, 1]]
    assert_close(framed(rows, 1, 4, "stretch")[:, 0, :, 0], np.float32(expected))


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_takes_a_photo_at_its_own_size(format, command, photo_run, photos, tmp_path):
    if not all(map(importlib.util.find_spec, FORMATS[format].needs)):
        pytest.skip(f"needs the {format} extra")
    assert (
        command("export", photo_run.path, "--out=x", "--format", format, "--pixels=uint8")[0] == 0
    )
    file = photos / "dog/0.png"
    scores = FORMATS[format].load(tmp_path / "x")(np.asarray(Image.open(file))[None])
    assert_close(scores, photo_run.predict(file).scores, 5e-3)
