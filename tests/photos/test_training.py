import json

import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.training import features
from keras_capsules.training.defaults import default_model
from tests.helpers import assert_close, noise, write_folders


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        ((8, 8, 3), "photo"),
        ((65, 9, 1), "photo"),
        ((64, 64, 1), "compact"),
        ((96, 96, 2), "compact"),
    ],
)
def test_the_default_follows_the_images(shape, name):
    data = kc.from_arrays(*noise(4, shape))
    assert default_model(data, {}) == f"entropy_{name}"
    public = kc.Data(data.train, None, data.class_names)
    vars(public)["published"] = True
    assert default_model(public, {}) == "entropy_compact"


def test_a_default_run_learns_keeps_proportions_and_opens_offline(photo_run, photos, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(photos / "none"))
    run = kc.load_run(photo_run.path)
    assert (run.model.name, run.evaluate().error) == ("entropy_photo", 0)
    (image,) = run.pixels(photos / "cat/0.png")
    assert (image == 128).all(axis=(1, 2)).tolist() == [True] * 28 + [False] * 168 + [True] * 28
    assert not (run.path / "features.bin").exists()


def test_the_command_names_the_other_model(command, photos):
    status, out, _ = command(
        "train",
        photos,
        "--steps=1",
        "--image-size=56",
        "--model=cnn",
        "--set=model.stem=entropy_photo",
    )
    assert (status, "of 56x56x3" in out) == (0, True)
    first = command("train", photos, "--steps=1")[1].splitlines()[0]
    assert first.startswith("Training entropy_photo") and "the model entropy_compact" in first
    status, _, error = command("train", photos, "--set=model.width=8")
    assert (status, "give --model entropy_compact" in error) == (1, True)


def test_without_weights_it_stops_and_names_both_ways_out(command, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "none"))
    status, _, error = command("train", photos)
    assert status == 1 and not (tmp_path / "runs").exists()
    assert "--set model.backbone=FOLDER" in error and "--model entropy_compact" in error


@pytest.mark.parametrize(
    ("more", "batches"), [({}, 4), ({"augment.flip": True, "stored_views": 2}, 7)]
)
def test_each_image_is_seen_once_even_across_an_interruption(more, batches, train, monkeypatch):
    backbone = keras.Sequential([keras.Input((6, 6, 3)), keras.layers.Conv2D(4, 3)])
    data, settings = (
        kc.from_arrays(*noise(40, (6, 6, 3))),
        {"steps": 6, "model.backbone": backbone} | more,
    )
    unbroken, seen, original = train(data, None, settings, "unbroken"), [], features._batches

    def counted(*args):
        for batch in original(*args):
            seen.append(1)
            if len(seen) == 3:
                raise KeyboardInterrupt
            yield batch

    monkeypatch.setattr(features, "_batches", counted)
    with pytest.raises(KeyboardInterrupt):
        train(data, None, settings)
    with (unbroken.path.with_name("run") / "features.bin").open("ab") as file:
        file.write(b"half")
    resumed = train(data, None, settings, resume=True)
    assert len(seen) == batches + 1
    np.testing.assert_equal(resumed.model.get_weights(), unbroken.model.get_weights())


@pytest.mark.parametrize("goes_on", [False, True])
def test_fine_tuning_moves_the_last_block_slowly(goes_on, photos, photo_run, train):
    start = photo_run.path if goes_on else None
    run = train(photos, settings={"model.fine_tune": 1, "steps": 3}, start_from=start)
    assert run.config.recipe.augment.rotation and len(run.gallery.features) == 36

    def moved(name):
        old, new = (each.model.get_layer("dinov2").get_layer(name) for each in (photo_run, run))
        return np.abs(old.kernel.numpy() - new.kernel.numpy()).max()

    assert 0 == moved("block0_widen") < moved("block1_widen") < 1e-4


def test_a_run_goes_on_to_new_classes(photo_run, train, tmp_path):
    other = write_folders(tmp_path / "other", "abc", seed=1)
    run = train(other, settings={"steps": 1}, start_from=photo_run.path)
    first_loss = float((run.path / "history.csv").read_text().splitlines()[1].split(",")[2])
    assert (first_loss, run.framing) == (pytest.approx(np.log(3), abs=0.01), "crop")


def test_a_record_without_the_newer_fields_reads_files_as_before(run, tmp_path):
    record = json.loads((run.path / "run.json").read_text())
    older = kc.Run(
        run.path, run.model, {k: record[k] for k in record.keys() - {"framing", "multi_label"}}
    )
    file = write_folders(tmp_path, size=(9, 30)) / "cat/0.png"
    assert_close(older.predict(file).scores, run.model(kc.decode_image(file, (14, 14, 1))[None]))
