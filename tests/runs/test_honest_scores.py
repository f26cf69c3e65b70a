"""No image that a run has seen is in its score, wherever that image now lies."""

import dataclasses
import shutil

import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules.data.sources import choice
from tests.helpers import noise, tiny_model, write_folders

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def quick(train):
    def call(data, shape=(12, 12, 3), validation=0.25, **more):
        model = None if "start_from" in more else tiny_model(shape, 2)
        return train(data, model, {"steps": 1, "validation": validation}, **more)

    return call


def figures(report):
    return report.split, report.count, report.left_out


def test_a_copied_folder_scores_only_what_is_new(quick, tmp_path, command):
    run = quick(write_folders(tmp_path / "photos", count=8))
    assert figures(run.evaluate()) == ("validation", 4, 0)
    assert "Split: validation (4 scored, 0 left out)" in command("evaluate", run.path)[1]

    copy = write_folders(tmp_path / "copy", ["cat"], count=1, seed=1)
    for file in (tmp_path / "photos").glob("*/*"):  # other names, and another format
        (copy / file.parent.name).mkdir(exist_ok=True)
        Image.open(file).save(copy / file.parent.name / f"old{file.stem}.bmp")
    shutil.rmtree(tmp_path / "photos")
    report = run.evaluate(copy)
    assert figures(report) == ("all", 5, 12)
    assert set(report.wrong) <= set(report.paths) >= {"cat/0.png"}
    out = command("evaluate", run.path, copy)[1]
    assert "12 of the given images, because this run" in out
    assert "4 of the scored images are the run's validation images" in out

    loaded = kc.load_data(copy)
    np.savez(
        "same.npz", x_test=loaded.train.images, y_test=np.take(["cat", "dog"], loaded.train.labels)
    )
    for given in ("same.npz", loaded, loaded.train):
        assert figures(run.evaluate(given))[1:] == (5, 12)


def test_training_images_alone_are_refused(quick, tmp_path):
    write_folders(tmp_path / "photos/test", seed=1)
    run = quick(write_folders(tmp_path / "photos/train").parent, validation=0)
    shutil.copytree(tmp_path / "photos/train", tmp_path / "other/train")
    with pytest.raises(ValueError, match="nothing new to score"):
        run.evaluate(tmp_path / "other")


def test_a_test_split_that_is_added_later_is_scored(quick, tmp_path):
    (x, y), file = noise(34), tmp_path / "data.npz"
    np.savez(file, x_train=x[:20], y_train=y[:20])
    run = quick(file, (6, 6, 1))
    np.savez(file, x_train=x[:20], y_train=y[:20], x_test=x[20:], y_test=y[20:])
    assert figures(run.evaluate()) == figures(run.evaluate(file)) == ("test", 14, 0)


@pytest.mark.parametrize("own_validation", [False, True])
def test_copies_across_the_users_splits_are_left_out_and_counted(own_validation, quick):
    x, y = noise(40)
    validation = (x[26:30], y[26:30]) if own_validation else (None, None)
    end = 26 if own_validation else 30
    data = kc.from_arrays(x[:end], y[:end], x[22:], y[22:], *validation)
    with pytest.warns(UserWarning, match="Left out of the score"):
        run = quick(data, (6, 6, 1))
    report = run.evaluate(data)
    assert figures(report) == ("test", 10, 8)
    assert run.record["scored"]["test"] == {"images": 10, "left_out": 8}
    assert run.test_error == report.error == run.evaluate(kc.Split(x[30:], y[30:])).error
    assert min(report.paths) == 8


def test_a_test_split_of_copies_alone_gives_no_test_error(quick):
    x, y = noise(20)
    assert quick(kc.from_arrays(x, y, x[:8], y[:8]), (6, 6, 1)).test_error is None


def test_twins_stay_on_one_side(quick, tmp_path):
    photos = write_folders(tmp_path / "photos", count=8)
    for file in list(photos.glob("*/*")):
        shutil.copy(file, file.with_name(f"twin{file.name}"))
    report = quick(photos).evaluate()
    assert figures(report) == ("validation", 8, 0)
    assert len({path.replace("twin", "") for path in report.paths}) == 4


def test_an_image_under_two_classes_is_named_and_never_scored(quick, tmp_path):
    photos, new = write_folders(tmp_path / "photos"), write_folders(tmp_path / "new", seed=1)
    for folder in photos, new:
        shutil.copy(folder / "cat/1.png", folder / "dog/stray.png")
    with pytest.warns(UserWarning, match=r"two classes.*cat/1\.png, dog/stray\.png"):
        run = quick(photos, validation=0.9)
    assert not {"cat/1.png", "dog/stray.png"} & set(run.evaluate().paths)
    assert figures(run.evaluate(new)) == ("all", 11, 2)


@pytest.mark.parametrize("place", ["train", "test"])
def test_what_earlier_runs_trained_on_stays_out_of_every_score(place, quick, tmp_path):
    first = quick(write_folders(tmp_path / "photos", count=8), out="first")
    second = quick(write_folders(tmp_path / "between", seed=1), start_from=first.path, out="second")
    unseen = {path.replace("/", "/old") for path in first.evaluate().paths}
    moved = write_folders(tmp_path / "moved/train", seed=2).parent
    for file in (tmp_path / "photos").glob("*/*"):
        (moved / place / file.parent.name).mkdir(parents=True, exist_ok=True)
        file.rename(moved / place / file.parent.name / f"old{file.name}")
    shutil.rmtree(first.path)
    third = quick(moved, validation=0.5, start_from=second.path, seed=3)
    report = third.evaluate()
    assert {path.partition("/")[2] for path in report.paths if "old" in path} <= unseen
    assert report.left_out == (12 if place == "test" else 0)
    assert third.record[f"{report.split}_error"] == report.error


def test_a_public_data_set_keeps_its_published_splits_while_they_are_unchanged(
    quick, tmp_path, monkeypatch
):
    x, y = noise(20)
    np.savez(tmp_path / "public.npz", x_train=x, y_train=y, x_test=x[:4], y_test=y[:4])
    monkeypatch.setattr(choice, "_SAMPLE_FILE", tmp_path / "public.npz")
    assert figures(quick("mnist_sample", (6, 6, 1)).evaluate()) == ("test", 4, 0)
    changed = dataclasses.replace(data := kc.load_data(), train=data.test)
    mine = quick(changed, (6, 6, 1), validation=0, out="mine")
    assert mine.test_error is None
    with pytest.raises(ValueError, match="nothing new"):
        mine.evaluate("mnist_sample")


def test_an_image_is_recognised_on_either_scale(quick):
    x, y = noise(40)
    run = quick(kc.from_arrays(x[:20], y[:20]), (6, 6, 1), validation=0)
    unit, plain = (run.evaluate(kc.Split(each, y)) for each in (x / 255, x))
    assert (figures(unit), unit.wrong) == (("all", 20, 20), plain.wrong)
    dim = quick(kc.Data(kc.Split(x / 255, y), None, ["0", "1"]), (6, 6, 1), out="dim")
    assert figures(dim.evaluate(kc.Split(x / 255, y))) == ("validation", 10, 30)
    with pytest.raises(ValueError, match="trained on pixels below 2"):
        dim.evaluate(kc.from_arrays(x, y))


def test_a_model_keeps_its_history_outside_its_folder(quick, train):
    data = kc.from_arrays(*noise(40))
    first = kc.load_run(quick(data, (6, 6, 1)).path)
    quick(kc.from_arrays(*noise(8, seed=1)), (6, 6, 1), overwrite=True)
    held = first.evaluate(data)
    assert figures(held) == ("validation", 10, 30)
    again = train(data, first.model, {"steps": 1}, "again", seed=1)
    assert set(again.evaluate(data).paths) < set(held.paths)


def test_each_row_is_scored_by_its_own_labels(run):
    x = noise(8, run.image_shape)[0]
    ranks = np.argsort(np.argsort(-run.predict(x).scores, axis=1), axis=1)
    labels = ranks < np.resize([1, 3, 2], 8)[:, None]
    report = run.evaluate(kc.Split(x, labels))
    assert (report.error, report.support.sum()) == (0, labels.sum())
    labels[5] = ranks[5] > 7
    assert run.evaluate(kc.Split(x, labels)).wrong == [5]
