import shutil

import keras
import pytest

import keras_capsules as kc
from keras_capsules.runs import claims
from tests.helpers import ROOT, noise, tiny_model, write_folders


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


@pytest.fixture
def quick(train):
    def call(rate=0.01, **more):
        model = tiny_model((6, 6, 1), 2, keras.layers.Dense(4))
        return train(
            kc.from_arrays(*noise(20)), model, {"epochs": 3, "learning_rate": rate}, **more
        )

    return call


def on_epoch(function):
    return [keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: function(epoch))]


def test_an_export_replaces_only_an_export(run, tmp_path):
    model, served = tiny_model((2, 2, 1), 2), tmp_path / "served"
    for _ in range(2):
        kc.export_model(model, served, overwrite=True)
    write_folders(served)
    shutil.copytree(run.path, tmp_path / "run")
    for name in ("notes.onnx", "notes"):
        (tmp_path / name).write_text("class_names")
    model.export(tmp_path / "anothers", verbose=False)
    before = contents(tmp_path)
    for path in ("served", "run", "run/model.keras", "notes.onnx", "notes", "anothers"):
        with pytest.raises(FileExistsError, match="not an export"):
            kc.export_model(model, tmp_path / path, overwrite=True)
    assert contents(tmp_path) == before


def test_explain_replaces_only_its_own_plots(run, tmp_path):
    (tmp_path / "predictions.png").write_text("mine")
    with pytest.raises(FileExistsError, match="not from an earlier explain"):
        kc.analysis.explain(run, noise(1, run.image_shape)[0], tmp_path, overwrite=True)
    assert (tmp_path / "predictions.png").read_text() == "mine"


def test_explain_removes_only_the_views_that_it_wrote(tmp_path):
    model, (x, _) = tiny_model((6, 6, 1), 2), noise(1)
    wrong = 1 - model.predict_on_batch(x).argmax(axis=1)
    first = kc.analysis.explain(model, x, tmp_path, ["cat", "犬"], wrong)
    (mine := tmp_path / "influence.png").write_text("mine")
    second = kc.analysis.explain(model, x, tmp_path, overwrite=True)
    assert {each.name for each in {*first} - {*second}} == {"mistakes.png", "legend.csv"}
    assert {*tmp_path.iterdir()} == {*second, mine}
    (tmp_path / "legend.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=r"legend\.csv is not from"):
        kc.analysis.explain(model, x, tmp_path, ["cat", "犬"], overwrite=True)
    assert contents(tmp_path) == before


def test_the_old_run_stays_until_the_new_one_has_finished(quick):
    folder = quick().path
    before = contents(folder)
    with pytest.raises(kc.TrainingDiverged, match="keeps its earlier run"):
        quick(1e30, overwrite=True)
    assert contents(folder) == before

    def interrupt(epoch):
        if epoch == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(overwrite=True, seed=5, callbacks=on_epoch(interrupt))
    assert kc.load_run(folder).record["seed"] == 0
    assert quick(resume=True).record["seed"] == kc.load_run(folder).record["seed"] == 5
    assert contents(folder).keys() == before.keys()


def test_a_replacement_that_is_cut_off_halfway_still_opens_whole(quick, monkeypatch):
    folder, copy = quick().path, shutil.copyfile

    def fail_at_the_record(source, target):
        if source.name == "run.json":
            raise OSError("No space left on device")
        return copy(source, target)

    monkeypatch.setattr(claims.shutil, "copyfile", fail_at_the_record)
    with pytest.raises(OSError, match="No space"):
        quick(overwrite=True, seed=5)
    assert kc.load_run(folder).record["seed"] == 5


@pytest.mark.parametrize("record", ['{"experiment": 7}', "[1]", "", '{"format_version": 1}'])
@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_another_programs_folder_is_refused(record, flag, quick, tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("run.json", "history.csv", "model.keras"):
        (tmp_path / "run" / name).write_text(record)
    before = contents(tmp_path)
    with pytest.raises((FileExistsError, ValueError), match="another program's"):
        quick(**{flag: True})
    assert contents(tmp_path) == before


def test_a_folder_takes_one_training_at_a_time(quick):
    refused = []

    def second_run(epoch):
        with pytest.raises(FileExistsError, match="in use") as error:
            quick(**{"overwrite" if epoch else "resume": True})
        refused.append(error)

    assert quick(callbacks=on_epoch(second_run)).record["status"] == "finished"
    assert len(refused) == 3


def test_a_users_file_under_one_of_our_names_is_kept_or_refused(quick, train, tmp_path):
    folder = quick().path
    mine = ["legend.csv", "splits.csv", "gallery.npz", "decoder.keras", "start.keras"]
    assert {each.name for each in contents(folder)} <= {*kc.load_run(folder).record["files"]}
    for name in mine:
        (folder / name).write_text("mine")
    run = quick(overwrite=True)
    assert run.gallery is run.decoder is None
    photos = write_folders(tmp_path / "photos")
    with pytest.raises(FileExistsError, match=r"splits\.csv was not written by a run"):
        train(photos, tiny_model((12, 12, 3), 2), overwrite=True)
    assert {(folder / name).read_text() for name in mine} == {"mine"}


def test_a_file_that_appears_during_training_is_not_written_over(quick, tmp_path):
    mine = tmp_path / "run/curves.png"
    with pytest.raises(FileExistsError, match=r"curves\.png"):
        quick(callbacks=on_epoch(lambda epoch: mine.write_text("mine")))
    assert mine.rename(tmp_path / "moved").read_text() == "mine"
    assert quick(resume=True).record["status"] == "finished"


def test_a_run_without_a_list_of_files_loses_only_its_own(quick, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format_1/folder_run", tmp_path / "run")
    (folder / "legend.csv").write_text("mine")
    quick(overwrite=True)
    assert (folder / "legend.csv").read_text() == "mine"
    assert not (folder / "splits.csv").exists()


def test_a_lock_alone_does_not_make_a_file_ours(quick, tmp_path):
    (tmp_path / "run").mkdir()
    for name in (".lock", "start.keras"):
        (tmp_path / "run" / name).touch()
    with pytest.raises(FileExistsError, match="not a run"):
        quick(overwrite=True)
