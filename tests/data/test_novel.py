"""The sources with a novel test beside their familiar one."""

import itertools

import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.data.sources.affine_digits import distorted, random_matrix
from keras_capsules.training.plan import settle_config
from tests.helpers import tiny_model


def write_toys(path, **changes):
    """Each image's first pixels are its class, its toy, its elevation and its azimuth."""
    arrays = {}
    for split, toys in ("train", (4, 6)), ("test", (0, 1, 5)):
        facts = np.array([*itertools.product(range(2), toys, range(9), range(0, 36, 2))], "uint8")
        arrays[f"x_{split}"] = np.full((len(facts), 4, 4, 2), 200, "uint8")
        arrays[f"x_{split}"][:, 0, :, 0] = facts
        for name, column in zip(("y", "instance", "elevation", "azimuth"), facts.T, strict=True):
            arrays[f"{name}_{split}"] = column
    np.savez(path, **{key: each for key, each in (arrays | changes).items() if each is not None})
    return path


def seen(split, fact):
    return set(split.images[:, 0, ["class", "toy", "elevation", "azimuth"].index(fact), 0])


@pytest.mark.parametrize(
    ("pose", "familiar"), [("elevation", {0, 1, 2}), ("azimuth", {30, 32, 34, 0, 2, 4})]
)
@pytest.mark.parametrize("posed", [True, False])
def test_no_toy_and_no_novel_view_is_trained_on(pose, familiar, posed, tmp_path):
    toys = write_toys(tmp_path / "toys.npz", **({} if posed else {f"{pose}_train": None}))
    data = kc.load_data(f"smallnorb_{pose}", toys=toys, cameras=1)
    assert seen(data.train, pose) == seen(data.test, pose) == familiar
    assert not seen(data.novel, pose) & familiar
    assert (len(data.novel), data.novel.image_shape) == (2 * len(data.test), (4, 4, 1))
    sides = [seen(split, "toy") for split in (data.train, data.test, data.novel)]
    assert sides == ([{4, 6}, {0, 1, 5}, {0, 1, 5}] if posed else [{0, 1}, {5}, {5}])
    assert ("4 of those toys train and the other 2 test" in data.caveat) != posed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"azimuth_test": None}, "needs an array azimuth_test"),
        ({"azimuth_test": np.arange(972) % 18}, "labels 0, 2, ... 34"),
        ({"azimuth_test": np.zeros(972)}, "need those and others"),
        ({"azimuth_train": None, "instance_test": np.zeros(972)}, "two test toys"),
    ],
)
def test_toys_without_their_poses_are_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        kc.load_data("smallnorb_azimuth", toys=write_toys(tmp_path / "toys.npz", **changes))


def test_a_run_reports_both_errors_and_evaluate_scores_either(tmp_path, capsys, command):
    toys = write_toys(tmp_path / "toys.npz", elevation_train=None)
    settings = {"data.toys": toys, "steps": 2, "augment": None}
    run = kc.train("smallnorb_elevation", tiny_model((4, 4, 2), 2), out="run", settings=settings)
    novel, out = run.record["novel_error"], capsys.readouterr().out
    assert f"Familiar test error: {run.test_error:.2%} (108 scored" in out
    assert f"Novel test error: {novel:.2%} (216 scored" in out
    assert "test toys only" in out
    assert seen(run.held_out(), "elevation") == {0, 1, 2}
    out = command("evaluate", "run", "--split", "novel")[1]
    assert all(each in out for each in ("novel (216 scored", f"Error: {novel:.2%}", "toys only"))
    assert "Did you mean 'novel'" in command("evaluate", "run", "--split", "novl")[2]
    assert "--split is for a data set" in command("evaluate", "run", toys, "--split", "novel")[2]


@pytest.mark.parametrize(
    ("source", "preset", "rotation"),
    [("mnist_affine", "mnist", 0), ("smallnorb_azimuth", "smallnorb", 10)],
)
def test_presets_apply_and_the_default_recipe_keeps_distortions_novel(source, preset, rotation):
    config = settle_config(source, "cnn", None, 0, None, None, {}, None, None)
    assert (config.preset, config.recipe.augment.rotation) == (preset, rotation)


def test_familiar_digits_are_only_shifted(digits_file):
    data = kc.load_data("mnist_affine", digits=digits_file)
    assert (data.image_shape, len(data.novel)) == ((26, 26, 1), len(data.test))
    rows, digits = np.arange(100), np.load(digits_file)
    for name, fixed in ("train", False), ("test", True):
        first, second = (data.splits[name].batch(rows, [seed]).images for seed in (0, 1))
        assert np.array_equal(first, second) == fixed
        for image, digit in zip(first, digits[f"x_{name}"], strict=False):
            assert image[image > 0].tolist() == digit[digit > 0].tolist()
    again = kc.load_data("mnist_affine", digits=digits_file)
    assert again.novel.checksum() == data.novel.checksum()


def test_distortions_have_affnists_ranges_and_lose_no_ink(rng):
    digit = np.zeros((28, 28, 1), "uint8")
    digit[4:24, 6:22] = 255
    factors = []
    for _ in range(300):
        matrix = random_matrix(rng)
        image = distorted(digit, matrix, rng)
        assert image.shape == (40, 40, 1)
        assert image.sum() / digit.sum() == pytest.approx(np.linalg.det(matrix), rel=0.03)
        angle = np.arctan2(-matrix[0, 1], matrix[0, 0])
        cos, sin = np.cos(angle), np.sin(angle)
        (down, _), (sheared, across) = matrix @ [[cos, sin], [-sin, cos]]
        factors.append([np.degrees(angle), sheared / across, down - 1, across - 1])
    for reach in np.max(factors, axis=0), -np.min(factors, axis=0):
        np.testing.assert_allclose(reach, [20, 0.2, 0.2, 0.2], rtol=0.05)
