"""Every cell of the papers' tables can be run, and starts to learn."""

import shlex

import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.cli.parser import make_parser
from keras_capsules.data.sources.multimnist import multimnist
from keras_capsules.studies.papers.cells import CELLS
from keras_capsules.tasks.objective import choose_objective
from keras_capsules.training.trainer import Trainer
from tests.helpers import planned


def test_each_cells_command_gives_its_settings():
    for cell in CELLS:
        args = make_parser().parse_args(["train", *shlex.split(cell.arguments())])
        assert (dict(args.set), args.preset) == (cell.settings, cell.preset)
        assert args.recipe in kc.list_recipes()
        assert args.preset in (None, *kc.list_presets(args.model))


def little(real_data, name, cameras=None):
    arrays = np.load(real_data / f"{name.replace('multi', '')}.npz")
    data = kc.from_arrays(arrays["x_train"][:200, ..., :cameras], arrays["y_train"][:200])
    return multimnist(data) if name == "multimnist" else data


@pytest.mark.slow
@pytest.mark.parametrize("cell", CELLS, ids=lambda cell: f"{cell.table} {cell.row}")
def test_five_steps_have_finite_non_zero_gradients(cell, real_data):
    settings = cell.settings | {"batch_size": 4, "accelerate": False}
    data = little(real_data, cell.data, settings.pop("data.cameras", None))
    plan = planned(data, cell.model, cell.recipe, cell.preset, settings)
    trainer = Trainer(plan, choose_objective(plan.model, plan.config.recipe), kc.Devices())
    history = trainer.compiled.fit(trainer.pipeline.steps(0, 5), shuffle=False, verbose=0).history
    assert np.isfinite(history["loss"]).all()
    moments = [each for each in trainer.adam.variables if each.name.endswith("momentum")]
    assert len(moments) == len(trainer.compiled.trainable_variables)
    for moment in moments:  # a running mean of the gradients
        assert np.isfinite(moment.numpy()).all()
        assert moment.numpy().any() or "kernel" not in moment.name


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["squash", "ci_squash", "power"])
@pytest.mark.parametrize(("data", "preset"), [("mnist", "mnist"), ("cifar10", "cifar10_8")])
def test_no_activation_stalls_under_the_published_recipe(
    data, preset, activation, real_data, tmp_path
):
    arrays = np.load(real_data / f"{data}.npz")
    run = kc.train(
        kc.from_arrays(arrays["x_train"], arrays["y_train"]),
        "capsnet",
        f"sabour_{data}",
        tmp_path,
        preset=preset,
        settings={"steps": 100, "validation": 0.02, "model.primary_activation": activation},
    )
    assert run.record["validation_error"] < 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        *((name, {}) for name in kc.list_models() if name != "entropy_photo"),
        *(("capsnet", {"model.primary_activation": name}) for name in ("ci_squash", "power")),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(value.values()),
)
def test_every_default_recipe_learns_the_bundled_sample(model, settings, tmp_path):
    assert kc.train(None, model, out=tmp_path, settings=settings).test_error < 0.05
