import csv
import json
import shutil

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.runs.inference import Scorer
from tests.helpers import assert_close, tiny_model, write_folders


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_run_learns_and_records_itself(run, digits):
    files = {each.name for each in run.path.iterdir()}
    assert files - {".lock"} == {
        "model.keras",
        "run.json",
        "manifest.npz",
        "history.csv",
        "curves.png",
        "confusion.png",
    }
    record = json.loads((run.path / "run.json").read_text())
    assert (record["format_version"], record["seed"]) == (2, 0)
    assert record["settings"]["model"] == "entropy_compact"
    assert [row["epoch"] for row in table(run.path / "history.csv")] == [
        f"{n}.0" for n in range(1, 7)
    ]

    loaded = kc.load_run(run.path)
    error = np.mean(np.argmax(loaded.model(digits.test.images), axis=1) != digits.test.labels)
    assert record["test_error"] == error == loaded.evaluate().error < 0.4
    assert_close(loaded.predict(digits.test.images / 255).scores, loaded.model(digits.test.images))


def test_the_test_split_is_scored_only_at_the_end_or_for_the_last_evaluations(
    train, digits, monkeypatch
):
    scored, on_split = [], Scorer.on_split

    def spy(self, split):
        scored.append("test" if split.images is digits.test.images else "validation")
        return on_split(self, split)

    monkeypatch.setattr(Scorer, "on_split", spy)
    train(digits, tiny_model((14, 14, 1), 10), {"epochs": 3})
    assert scored == ["validation"] * 3 + ["test"]

    settings = {"steps": 7, "evaluate_every": 2, "average_last": 3, "validation": 0}
    run = train(digits, tiny_model((14, 14, 1), 10), settings, out="steps")
    assert [row["step"] for row in table(run.path / "history.csv")] == ["2", "4", "6", "7"]
    errors = run.record["last_test_errors"]
    assert (len(errors), errors[-1]) == (3, run.test_error)
    assert run.record["mean_test_error"] == pytest.approx(np.mean(errors))


def test_nothing_is_overwritten_unasked(train, digits, tmp_path):
    def again(**more):
        return train(digits, tiny_model((14, 14, 1), 10), {"epochs": 1}, **more)

    notes = again().path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        again()
    with pytest.raises(ValueError, match="Unknown setting"):
        train(digits, settings={"typo": 1}, overwrite=True)
    assert kc.load_run(notes.parent).record["seed"] == 0
    assert again(overwrite=True, seed=5).record["seed"] == 5
    assert notes.read_text() == "mine"
    with pytest.raises(FileExistsError, match="not a run"):
        again(out=".", overwrite=True)


def test_only_known_classes_lower_the_default_rate_of_a_further_run(command, train, tmp_path):
    class Planned(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            raise KeyboardInterrupt

    def rate(data, out, settings=None, **more):
        with pytest.raises(KeyboardInterrupt):
            train(data, None, settings, out, start_from=first.path, callbacks=[Planned()], **more)
        record = json.loads((tmp_path / out / "run.json").read_text())
        return record["settings"]["recipe"]["learning_rate"]

    known, other = (
        write_folders(tmp_path / names, list(names), size=(6, 6)) for names in ("ab", "cd")
    )
    first = train(known, tiny_model((6, 6, 1), 2), {"steps": 1})
    full = kc.get_recipe().learning_rate
    assert rate(known, "known") == rate(known, "known", resume=True) == full / 10
    assert rate(other, "other") == rate(known, "named", recipe="quick") == full
    assert rate(known, "given", {"learning_rate": 0.5}) == 0.5
    printed = command("train", other, "--from", first.path, "--steps", "1")[1]
    assert "start afresh, because its classes were others (a, b)" in printed


def test_class_folders_alone_get_a_saved_split_and_can_start_from_an_earlier_run(
    train, run, tmp_path
):
    photos = write_folders(tmp_path / "photos", ["=1+1", r"$\bad$"], count=10, size=(30, 20))
    new = train(photos, settings={"epochs": 1, "learning_rate": 1e-9}, start_from=run.path)
    assert (new.image_shape, new.model.output_shape, new.test_error) == (
        (14, 14, 1),
        (None, 2),
        None,
    )
    assert_close(new.model.get_weights()[0], run.model.get_weights()[0])

    rows = table(new.path / "splits.csv")
    held = [row["path"].lstrip("'") for row in rows if row["split"] == "validation"]
    assert (len(rows), {row["label"] for row in rows}) == (20, {"'=1+1", r"$\bad$"})
    assert list(new.held_out().paths) == list(new.held_out(photos).paths) == held
    assert len(held) == 2

    file = photos / held[0]
    assert_close(new.predict([file.read_bytes()]).scores, new.predict(file).scores, 0)
    moved = shutil.copytree(photos, tmp_path / "moved")
    assert list(new.held_out(moved).paths) == held

    for index in range(10):
        shutil.copy(file, file.with_name(f"later{index}.png"))
    assert {path for path in new.held_out().paths if "later" not in path} == {*held}
    further = train(photos, settings={"epochs": 1}, start_from=new.path, seed=1, out="photos/run")
    assert all(path in held or "later" in path for path in further.held_out().paths)
    with pytest.raises(ValueError, match="must differ"):
        train(photos, start_from=new.path, overwrite=True)


def test_imbalance_is_reported_and_can_be_weighted(train, rng):
    y = (np.arange(100) >= 95).astype(int)
    x, new = rng.normal(100 + 10 * y.reshape(-1, 1, 1, 1), 5, (2, 100, 2, 2, 1))
    data, runs = kc.from_arrays(x, y, new, y), {}
    for weights in ("equal", "balanced"):
        stack = [
            layers.Rescaling(1e-2, -1.05),
            layers.GlobalAveragePooling2D(),
            layers.Dense(2, kernel_initializer="zeros"),
        ]
        settings = {"steps": 60, "evaluate_every": 60, "learning_rate": 0.05, "augment": None}
        model = keras.Sequential([keras.Input((2, 2, 1)), *stack])
        runs[weights] = train(data, model, settings | {"class_weights": weights}, out=weights)
    plain, weighted = (each.evaluate(data) for each in runs.values())
    assert (plain.majority_baseline, plain.recall.tolist()) == (0.95, [1, 0])
    assert "constant" in runs["equal"].record["warnings"][0]
    assert weighted.recall.min() > 0.5


@keras.saving.register_keras_serializable("tests")
class MeanRouting(keras.Layer):
    def build(self, shape):
        self.kernel = self.add_weight((*shape[1:], 10, 4), "random_normal")

    def call(self, x):
        return kc.ops.squash(keras.ops.einsum("bid,idje->bje", x, self.kernel))


def test_own_activation_and_routing_train_under_a_papers_recipe(train):
    data = kc.load_data()
    data = kc.Data(data.train.subset(slice(256)), data.test.subset(slice(64)), data.class_names)
    own = {"model.primary_activation": layers.Activation("tanh"), "model.routing": MeanRouting()}
    settings = own | {
        "model.num_types": 1,
        "model.primary_scale": 0.03,
        "steps": 40,
        "batch_size": 16,
    }
    run = train(data, "capsnet", settings, recipe="sabour_mnist")
    assert kc.load_run(run.path).evaluate(data).error == run.test_error < 0.6
    assert run.decoder.output_shape == (None, 28, 28, 1)


def test_the_papers_recipe_uses_literal_parents(train):
    data = kc.from_arrays(np.ones((4, 24, 24, 1)), [0, 1] * 2)
    run = train(data, "entropy_capsnet", {"steps": 1}, recipe="entropy_voting")
    assert run.model.get_layer("class_capsules").center is False
    assert run.record["validation_error"] is None


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_learns_and_saves_float32(precision, train, digits):
    seen = []

    def spy(x):
        seen.append(keras.backend.standardize_dtype(x.dtype))
        return x

    model = tiny_model((14, 14, 1), 10, layers.Dense(32, spy))
    run = train(digits, model, {"precision": precision, "epochs": 6, "learning_rate": 0.02})
    assert precision.removeprefix("mixed_") in seen
    assert {layer.dtype_policy.name for layer in run.model.layers} == {"float32"}
    assert run.test_error < 0.5


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(train, digits, tmp_path):
    class Poisoned(kc.Split):
        def batch(self, indices, seed=(0, 0)):
            images, labels, _ = super().batch(indices)
            return kc.data.splits.Batch(images * (np.nan if seed[1] == 2 else 1.0), labels)

    data = kc.Data(
        Poisoned(digits.train.images, digits.train.labels, True), None, digits.class_names
    )
    with pytest.raises(kc.TrainingDiverged, match="step 10"):
        train(data, tiny_model((14, 14, 1), 10), {"epochs": 5})
    kept = kc.load_run(tmp_path / "run")
    assert kept.record["status"] == "diverged"
    assert all(np.isfinite(each).all() for each in kept.model.get_weights())


def test_code_in_someone_elses_run_is_not_run(run, tmp_path):
    (tmp_path / "run.json").write_bytes((run.path / "run.json").read_bytes())
    model = keras.Sequential([keras.Input((1,)), layers.Lambda(lambda x: x + 1)])
    model.save(tmp_path / "model.keras")
    with pytest.raises(ValueError, match="Cannot open"):
        kc.load_run(tmp_path)
