import pytest

import keras_capsules as kc
from keras_capsules.training.optimization import Schedule


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_changes_only_what_it_names(ending, encoding, tmp_path):
    lines = ['base = "sabour_mnist"', "epochs = 2", "[augment]", "flip = true"]
    (tmp_path / "mine.toml").write_bytes(ending.join(lines).encode(encoding))
    recipe = kc.get_recipe(tmp_path / "mine.toml")
    assert (recipe.epochs, recipe.steps, recipe.batch_size) == (2, None, 128)
    assert recipe.augment == kc.Augmentation(pixel_shift=2, flip=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"flip": True}, "Did you mean 'augment.flip'"),
        ({"augment": {"rotate": 3}}, "Did you mean 'augment.rotation'"),
        ({"schedule": "cosin"}, "Did you mean 'cosine'"),
        ({"class_weights": "balance"}, "Did you mean 'balanced'"),
        ({"class_weights": {"cat": -1}}, "greater than or equal to 0"),
        ({"augment.fill": "zeros"}, "Did you mean 'zero'"),
        ({"batch_size": 0}, "batch_size: 0.*greater than or equal to 1"),
        ({"validation": 20}, "less than 1"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"epochs": 1, "steps": 1}, "not both"),
    ],
)
def test_a_mistake_gets_the_nearest_valid_choice(changes, message):
    with pytest.raises(ValueError, match=message):
        kc.get_recipe(**changes)


@pytest.mark.parametrize(
    ("name", "step", "rate"),
    [
        ("sabour_mnist", 3000, 1e-3 * 0.96**1.5),
        ("sabour_mnist", 500_000, 1e-6),
        ("mazzia_mnist", 250, 5e-4 * 0.97**2),
        ("entropy_voting", 900, 5e-4),
        ("quick", 49, 3e-3 / 2),
        ("quick", 550, 3e-3 / 2),
    ],
)
def test_schedules(name, step, rate):
    assert float(Schedule(kc.get_recipe(name), 1000, 100)(step)) == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no settings"), (b"epochs: 3", "not valid TOML"), ("a=1".encode("utf-16"), "UTF-8")],
)
def test_a_bad_file_is_named(content, message, tmp_path):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(ValueError, match=rf"mine\.toml.*{message}"):
        kc.get_recipe(tmp_path / "mine.toml")


def test_model_options_add_to_the_recipes_own():
    recipe = kc.get_recipe("entropy_voting", model_options={"entropy_capsnet": {"epsilon": 0.1}})
    assert recipe.model_options == {"entropy_capsnet": {"center": False, "epsilon": 0.1}}


def test_smaller_data_gets_more_epochs():
    epochs = [kc.get_recipe().total_steps(count, 1) for count in (10, 2000, 5000, 10**6)]
    assert epochs[0] > epochs[1] > epochs[2] > epochs[3] == 5


def test_none_in_a_file_means_what_it_means_on_the_command_line(tmp_path):
    lines = ['batch_norm_momentum = "none"', 'augment = "None"', 'model_options.cnn.crop = "none"']
    (tmp_path / "mine.toml").write_text("\n".join(lines))
    recipe = kc.get_recipe(tmp_path / "mine.toml")
    assert (recipe.batch_norm_momentum, recipe.augment) == (None, kc.Augmentation())
    assert recipe.model_options == {"cnn": {"crop": None}}
