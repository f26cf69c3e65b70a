"""The tutorials' notebooks, cell by cell. The photo model has the tiny stand-in for DINOv2."""

import json

import numpy as np
import pytest

from tests.helpers import ROOT, strokes


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """Runs one, with other values for its cell of parameters, and gives its variables."""
    monkeypatch.chdir(tmp_path)

    def call(name, **parameters):
        names = {"__name__": name}
        for cell in json.loads((ROOT / f"docs/tutorials/{name}.ipynb").read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                assert not cell["outputs"], "Clear the outputs before you commit a notebook."
                exec(compile("".join(cell["source"]), f"<cell {cell['id']}>", "exec"), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                assert parameters.keys() <= names.keys()
                names |= parameters
        return names

    return call


def test_photos_reach_a_server_that_names_them(notebook):
    names = notebook("photos")
    found, reply = names["found"], names["reply"]
    assert names["report"].error == 0
    assert reply["label"] == found.labels[0] == names["unseen"][0].parent.name
    assert reply["score"] == pytest.approx(found.scores[0].max(), abs=0.01)
    assert found.familiarity[-1] < 0.02


def test_the_new_router_learns_and_so_do_its_controls(notebook, rng):
    x, y = strokes(192, (8, 8, 1), 2, rng)
    np.savez("data.npz", x_train=x[:160], y_train=y[:160], x_test=x[160:], y_test=y[160:])
    names = notebook("router", DATA="data.npz", SEEDS=1, EPOCHS=15)
    assert [float(row["test_error"]) < 0.2 for row in names["comparison"].rows] == [True] * 4
    assert [each.first for each in names["comparison"].verdicts] == ["nearest"] * 3
    assert names["largest"].mean() > 0.51
