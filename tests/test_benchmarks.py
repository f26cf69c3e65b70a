import re

import numpy as np
import pytest

import keras_capsules as kc
from benchmarks import report
from benchmarks.speed import baselines
from benchmarks.speed import literal as speed
from benchmarks.speed.subjects import SIZES, layer_subject
from keras_capsules.layers.routers import ROUTERS
from keras_capsules.studies import read_rows
from tests.helpers import ROOT, assert_close


def trainable(model):
    return sum(np.prod(each.shape) for each in model.trainable_weights)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", baselines.MODELS)
def test_each_baseline_is_the_size_of_our_model(name, size):
    shape, classes, preset = SIZES[size]
    ours = trainable(kc.create_model(name, shape, classes, preset))
    omitted = {"capsnet": 16 * classes, "hvc_capsnet": 3}  # the class bias; the branch weights
    assert trainable(baselines.literal_model(name, shape, classes)) == ours - omitted.get(name, 0)


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("EntropyVoting", None),
        ("DepthwiseCapsule", (0, 1, 2, 3)),
        ("DynamicRouting", (3, 0, 1, 2)),
        *((f"ConvCapsule-{name}", (0, 1, 2, 3)) for name in ROUTERS if name != "random"),
    ],
)
def test_literal_layers_compute_what_ours_do(name, order):
    ours, literal, _, batch = layer_subject(name)
    literal.set_weights([w.transpose(order) if w.ndim == 4 else w for w in ours.get_weights()])
    assert_close(ours(batch(2)[0]), literal(batch(2)[0]), 1e-3)


def test_the_speed_command_writes_its_rows(tmp_path):
    speed.main(["Squash", "--batches", "2", "--rounds", "1", "--out", str(tmp_path / "speed.csv")])
    rows = read_rows(tmp_path / "speed.csv")
    cases = {(mode, variant) for mode in ("train", "infer") for variant in ("literal", "plain")}
    assert {(row["mode"], row["variant"]) for row in rows} == cases
    assert all(row["hardware"] and row["keras"] for row in rows)


def test_the_docs_tables_are_the_stored_results():
    for page in report.PAGES:
        assert report.rendered(text := page.read_text("utf-8")) == text


def test_every_error_in_the_docs_prose_is_in_a_table_of_stored_results():
    text = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *report.PAGES])
    parts = re.split(r"(<!-- table .*?<!-- end -->)", text, flags=re.S)
    prose, tables = (set(re.findall(r"\d+\.\d+%", "".join(parts[i::2]))) for i in (0, 1))
    assert prose
    assert prose <= tables
