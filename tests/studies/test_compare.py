import gc
import shutil
import weakref

import filelock
import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules import studies
from keras_capsules.runs.folder import RunFolder
from keras_capsules.studies.shared_split import split_once
from keras_capsules.training.fit import Fit
from tests.helpers import noise, tiny_model

QUICK = {"steps": 2, "augment": None, "accelerate": False, "calibrate": False}
ODD = "=a|$b/.."
BUILT = weakref.WeakSet()


def dense(shape, classes):
    BUILT.add(model := tiny_model(shape, classes))
    return model


def compare(data, models, seeds, out, **settings):
    return kc.compare(data, models, seeds, out, settings=QUICK | settings, verbose=False)


@pytest.fixture(scope="module")
def untested():
    return kc.from_arrays(*noise(60))


@pytest.fixture(scope="module")
def finished(untested, tmp_path_factory):
    """Interrupted in its second run, then given another seed, then a model that diverges."""
    out, fit, trained = tmp_path_factory.mktemp("comparison"), Fit.run, []

    def interrupted_once(self):
        trained.append(self.folder.path.name)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return fit(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Fit, "run", interrupted_once)
        compare(untested, [dense], 1, out)
        with pytest.raises(KeyboardInterrupt):
            compare(untested, [dense], 2, out)
        with pytest.raises(ValueError, match="steps was 2 and is now 3"):
            compare(untested, [dense], 2, out, steps=3)
        compare(untested, [dense], 2, out)
        exploding = {"model": dense, "learning_rate": 1e38, "steps": 4}
        for _ in range(2):
            result = compare(untested, {ODD: exploding}, 1, out)
    assert trained == ["seed-0", "seed-1", "seed-1", "seed-0"]
    return result


@pytest.fixture
def untrainable(monkeypatch):
    monkeypatch.setattr(Fit, "run", lambda _: pytest.fail("A run was trained."))


def test_the_table_names_a_model_that_has_learned_nothing(finished):
    records = [kc.load_run(finished.path / f"runs/dense/seed-{seed}").record for seed in (0, 1)]
    warned = [row["warning"] for row in finished.rows[:2]]
    assert any(warned)  # the labels are noise
    assert warned == [" ".join(record["warnings"]) for record in records]

    rows = [finished.rows[0] | {"warning": "It is constant."}, finished.rows[1] | {"warning": ""}]
    assert "\nWarning for dense, in 1 of 2 run(s): It is constant.\n" in studies.table(rows)
    assert "Warning" not in studies.table(rows[1:])


def test_each_run_is_a_row_and_the_table_is_made_from_the_rows(finished):
    rows = studies.read_rows(finished.path / "results.csv")
    assert [(row["model"], row["seed"], row["status"], row["parameters"]) for row in rows] == [
        ("dense", "0", "finished", "74"),
        ("dense", "1", "finished", "74"),
        (f"'{ODD}", "0", "diverged", "74"),
    ]
    run = kc.load_run(finished.path / "runs/dense/seed-1")
    assert [float(rows[1][key]) for key in ("test_error", "seconds")] == [
        run.test_error,
        run.record["seconds"],
    ]
    text = (finished.path / "table.md").read_text("utf-8")
    assert text == studies.table(rows) == str(finished)
    assert r"| '=a\|\$b/.. | (1 diverged) |" in text
    assert "no test split, so about 20% of its images are the test" in text
    assert (finished.path / "errors.png").exists()
    dots = studies.plot(rows).axes[0].lines[0].get_xdata()
    assert list(dots) == [100 * float(row["test_error"]) for row in rows[:2]]


def test_every_seed_has_the_same_split_and_no_model_is_kept(finished):
    first, second = (
        RunFolder(finished.path / f"runs/dense/seed-{n}").read_manifest() for n in "01"
    )
    np.testing.assert_array_equal(first.hashes, second.hashes)
    np.testing.assert_array_equal(first.splits, second.splits)
    assert [len(first.part(name)) for name in ("train", "validation", "test")] == [44, 4, 12]
    assert not first.part("test").among(first.part("train", "validation")).any()
    gc.collect()
    assert not BUILT


def test_validation_images_that_become_the_test_validate_nothing():
    (x, y), (x_val, y_val) = noise(40), noise(10, seed=1)
    data = split_once(kc.from_arrays(x, y, x_val=x_val, y_val=y_val), 0.1)
    np.testing.assert_array_equal(data.test.images, x_val)
    assert (len(data.train), len(data.validation)) == (36, 4)


def test_changed_data_and_settings_are_not_mixed_in(finished, untested, tmp_path, untrainable):
    out = shutil.copytree(finished.path, tmp_path / "copy")
    shutil.rmtree(out / "runs")
    with pytest.raises(ValueError, match="had other data or splits"):
        compare(kc.from_arrays(*noise(60, seed=1)), {"new": dense}, 1, out)
    with pytest.raises(ValueError, match="had other data or splits"):
        compare(untested, {"new": dense}, 1, out, validation=0.3)
    wider = {"dense": lambda *sizes: tiny_model(*sizes, keras.layers.Dense(3))}
    with pytest.raises(ValueError, match="runs of dense with other settings: architecture"):
        compare(untested, wider, 3, out)
    with filelock.FileLock(out / ".lock"), pytest.raises(FileExistsError, match="is using"):
        compare(untested, [dense], 3, out)
    assert compare(untested, [dense], 2, out).rows == finished.rows


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"capsnt": {}}, "Did you mean 'capsnet'"),
        ({"a": {"model": dense, "epoch": 1}}, "Did you mean 'epochs'"),
        ({"cnn": {"model.widht": 1}}, "Did you mean 'width'"),
        ({"a": {"model": dense, "recipe": "quik"}}, "Did you mean 'quick'"),
        ({"a": {"model": dense, "class_weights.cat": 2}}, "Unknown class 'cat'"),
        ({"a": {"model": dense, "validation": 0.5}}, "share one split"),
        ({"a": lambda shape, _: tiny_model(shape, 5)}, "each of the 2 classes"),
        ({"a": lambda *_: None}, "must return a Keras model"),
    ],
)
def test_a_bad_model_is_refused_before_any_trains(other, message, untested, tmp_path, untrainable):
    with pytest.raises(ValueError, match=message):
        compare(untested, {"fine": dense} | other, 1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_seeds_cannot_share_a_model(untested, tmp_path, untrainable):
    model = tiny_model((6, 6, 1), 2)
    for given, message in (model, "needs a new model"), (lambda *_: model, "new layers each time"):
        with pytest.raises(ValueError, match=message):
            compare(untested, [given], 2, tmp_path)


@pytest.mark.parametrize("name", ["results.csv", "notes.txt", "table.md"])
def test_a_users_files_are_not_replaced(name, untested, tmp_path, untrainable):
    (tmp_path / name).write_text("model,seed\nmine,1\n")
    with pytest.raises(FileExistsError, match="Give another `out`"):
        compare(untested, [dense], 1, tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_the_command_compares_settings_on_both_tests(command, digits_file):
    stem = "cnn:model.stem=entropy_compact:model.width"
    shared = ["mnist_affine", "--set", f"data.digits={digits_file}", "--out", "out"]
    shared += ["--seeds", 1, "--steps", 1, "--set", "accelerate=false", "--model", f"{stem}=2"]
    assert "Two models are called" in command("compare", *shared, "--model", f"{stem}=2")[2]
    status, out, _ = command("compare", *shared, "--model", f"{stem}=4:label=wide")
    first, second = rows = studies.read_rows("out/results.csv")
    assert (status, first["model"], second["model"]) == (0, f"{stem}=2", "wide")
    assert int(first["parameters"]) < int(second["parameters"])
    assert f"| {float(second['test_error']):.2%} | {float(second['novel_error']):.2%} |" in out
    assert "not affNIST's own images" in studies.table(rows)
    assert str(digits_file.parent) not in str(rows)
