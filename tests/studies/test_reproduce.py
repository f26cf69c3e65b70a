import json
import shlex

import numpy as np
import pytest

import keras_capsules as kc
from benchmarks.papers import claims, headlines, outcomes
from keras_capsules.cli.parser import make_parser
from keras_capsules.studies.papers import budgets, rotation
from keras_capsules.studies.papers.cells import CELLS, cells_of
from keras_capsules.studies.rows import add_row, packed_mistakes, read_rows
from keras_capsules.training.fit import Fit

TABLE = "dilution-2-cifar10_8"


def test_every_table_has_a_budget_and_claims_about_its_own_rows():
    assert {cell.table for cell in CELLS} == set(budgets.SHORT)
    for table in budgets.SHORT:
        rows = {cell.row for cell in cells_of(table)}
        assert all({*each.better, *each.worse} <= rows for each in claims.claims_of(table))


def test_rows_that_are_one_model_share_their_runs(command):
    commands = command("reproduce", "entropy-3-mnist", "--list")[1].splitlines()
    assert len(commands) == 3 * 2 * 4  # models; with augmentation and without; seeds and a half
    for command in commands:
        args = make_parser().parse_args(shlex.split(command)[1:])
        own = {key: value for key, value in args.set if "." not in key}
        assert kc.get_recipe(args.recipe, **own).steps in (7_500, 3_750)


def test_a_run_on_the_rotation_curve_is_turned_whichever_table_asks_for_it():
    planned = budgets.planned_runs(cells_of("entropy-3-mnist")[0], "short")
    assert [rotation.is_on_curve(*each) for each in planned] == [True, False, False, False]


def test_a_broken_table_goes_on_and_a_finished_one_is_skipped(command, tmp_path, monkeypatch, rng):
    x, y = rng.integers(0, 256, (8, 24, 24, 1)), np.arange(8) % 2
    np.savez(tmp_path / "mnist.npz", x_train=x, y_train=y, x_test=255 - x, y_test=y)
    monkeypatch.setitem(budgets.SHORT, "entropy-1-mnist", budgets.Short(steps=2, seeds=1))
    paths = ["--data", tmp_path, "--runs", tmp_path / "runs", "--out", tmp_path / "runs.csv"]
    argv, fit, trained = ["entropy-1-mnist", "--rows", "cnn", *map(str, paths)], Fit.run, []

    def interrupted_once(self):
        trained.append(self.trainer.total_steps)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return fit(self)

    monkeypatch.setattr(Fit, "run", interrupted_once)
    assert command("reproduce", *argv)[0] == 130
    for _ in range(2):
        out = command("reproduce", *argv)[1]
    rows = read_rows(tmp_path / "runs.csv")
    assert (trained, [row["steps"] for row in rows]) == ([2, 1, 1], ["2", "1"])
    assert json.loads(rows[0]["turned_errors"])[0] == float(rows[0]["test_error"])
    assert f"| cnn |  | {float(rows[0]['test_error']):.2%} | 1 |" in out
    assert list(rows[0]) == list(read_rows(outcomes.REPRODUCTION)[0])
    assert not rows[1]["turned_errors"]  # the half-length run is not on the curve
    for row in rows:
        assert all(row[key] for key in ("seed", "hardware", "seconds", "settings"))
        assert str(tmp_path) not in str(row)


@pytest.mark.parametrize(
    ("ours", "at_half", "verdict"),
    [
        ([0.20, 0.21, 0.20], 0.205, claims.HELD),
        ([0.30, 0.31, 0.30], 0.305, claims.FAILED),
        ([0.247, 0.247, 0.247], 0.25, claims.CLOSE),  # within the counting deviation
        ([0.15, 0.25, 0.29], 0.23, claims.CLOSE),  # within the seeds' spread
        ([0.20, 0.21, 0.20], 0.24, claims.UNTESTED),  # still learning
        ([0.20, 0.21, None], 0.205, claims.UNTESTED),  # one diverged
        ([], 0.205, claims.UNTESTED),
    ],
)
def test_verdicts(ours, at_half, verdict, tmp_path, monkeypatch):
    monkeypatch.setattr(outcomes, "REPRODUCTION", tmp_path / "runs.csv")

    def store(cell, errors, half=False):
        for seed, error in enumerate(errors):
            row = {"arguments": budgets.at_budget(cell, "short", half).arguments(), "seed": seed}
            row |= {"status": "finished" if error else "diverged", "test_images": 10_000}
            add_row(outcomes.REPRODUCTION, row | {"test_error": error, "mean_test_error": None})

    squash, ci_squash, *_ = cells_of(TABLE)
    for cell, errors, half in (squash, [0.25] * 3, 0.25), (ci_squash, ours, at_half):
        store(cell, errors)
        store(cell, [half], half=True)
    assert headlines.by_short_runs(TABLE, next(claims.claims_of(TABLE)))[0] == verdict
    assert headlines.short_row(squash) == ["25.00% ± 0.00", 3, "yes"]
    assert f"of 4 rows: `keras-capsules reproduce {TABLE}`" in claims.not_run()


@pytest.mark.parametrize(
    ("only_ours", "only_theirs", "verdict", "p"),
    [(2, 12, claims.HELD, "0.016"), (12, 2, claims.FAILED, "0.016"), (4, 10, claims.CLOSE, "0.18")],
)
def test_long_runs_are_paired_on_their_test_images(
    only_ours, only_theirs, verdict, p, tmp_path, monkeypatch
):
    monkeypatch.setattr(outcomes, "REPRODUCTION", tmp_path / "runs.csv")
    rows, (squash, _, power, _) = np.arange(1000), cells_of(TABLE)
    for cell, wrong in (
        (power, rows < 300 + only_ours),
        (squash, (rows < 300) | (rows >= 1000 - only_theirs)),
    ):
        report = kc.Report("ab", np.zeros((1000, 1), int), np.c_[wrong].astype(int))
        row = {"arguments": budgets.at_budget(cell, "long").arguments(), "seed": 0}
        row |= {"status": "finished", "test_images": 1000, "test_error": report.error}
        row |= {"mean_test_error": None, "wrong": packed_mistakes(report)}
        add_row(outcomes.REPRODUCTION, row)
    found, evidence = headlines.by_pairs("power", "squash")
    assert (found, evidence.rpartition(" ")[2]) == (verdict, p)


def test_a_new_row_leaves_the_stored_ones_as_they_are(tmp_path):
    (copy := tmp_path / "runs.csv").write_bytes(before := outcomes.REPRODUCTION.read_bytes())
    add_row(copy, read_rows(copy)[0])
    assert copy.read_bytes() == before + before.splitlines(keepends=True)[1]


@pytest.mark.parametrize(
    ("args", "message"), [("--rows cnm", "Did you mean 'cnn'"), ("--seeds 7", "Unknown seed 7")]
)
def test_a_choice_that_would_run_nothing_is_refused(args, message, command):
    assert message in command("reproduce", "entropy-1-mnist", *args.split())[2]
