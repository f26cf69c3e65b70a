import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.analysis import layer_outputs
from tests.helpers import to_numpy
from tests.models.small import images_for, small_model


def squared_error(decoder, capsules, labels, targets):
    masked = (capsules * np.eye(3)[labels][..., None]).reshape(len(labels), -1)
    return np.square(to_numpy(decoder(masked)) - targets / 255).sum(axis=(1, 2, 3)).mean()


@pytest.fixture
def parts(rng):
    model = small_model("capsnet")
    decoder = kc.ReconstructionDecoder((3, 16), model.input_shape[1:], (8,), "random_normal")
    decoder.set_weights([rng.normal(size=each.shape) for each in decoder.weights])
    both = kc.WithReconstruction(model, decoder, 0.01)
    both.compile("adam", kc.MarginLoss(), metrics=[kc.TopKMatchAccuracy()])
    x = images_for(model, 4, rng)
    return model, decoder, both, x, *layer_outputs(model, x, "class_capsules")


def test_the_loss_adds_the_error_of_the_true_class_and_both_parts_train(parts):
    model, decoder, both, x, capsules = parts
    y = np.array([0, 1, 2, 0])
    expected = float(kc.MarginLoss()(y, model(x))) + 0.01 * squared_error(decoder, capsules, y, x)
    before = [each.get_weights()[0] for each in (model, decoder)]
    assert both.fit(x, y, verbose=0).history["loss"][0] == pytest.approx(expected, rel=1e-4)
    for part, old in zip((model, decoder), before, strict=True):
        assert not np.array_equal(part.get_weights()[0], old)


def test_each_object_has_its_own_target(parts, rng):
    model, decoder, both, x, capsules = parts
    classes = np.array([[0, 1], [0, 2], [1, 2], [0, 1]])
    y, targets = np.eye(3)[classes].sum(axis=1), rng.uniform(0, 255, (4, 2, *x.shape[1:]))
    errors = [squared_error(decoder, capsules, classes[:, k], targets[:, k]) for k in (0, 1)]
    expected = float(kc.MarginLoss()(y, model(x))) + 0.01 * sum(errors)
    assert both.evaluate((x, targets), y, verbose=0)[0] == pytest.approx(expected, rel=1e-4)


def test_a_model_without_class_capsules_is_refused():
    with pytest.raises(ValueError, match="layer named 'class_capsules'"):
        kc.WithReconstruction(small_model("cnn"), kc.ReconstructionDecoder((3, 4), (4, 4, 1)))


@pytest.mark.parametrize("accelerated", [False, True])
def test_a_checkpoint_of_the_trainer_loads_with_the_same_weights(accelerated, parts, tmp_path):
    model, decoder, _, x, _ = parts
    both = kc.WithReconstruction(kc.accelerate(model) if accelerated else model, decoder, 0.01)
    both.compile("adam", kc.MarginLoss())
    y, saver = np.array([0, 1, 2, 0]), keras.callbacks.ModelCheckpoint(tmp_path / "best.keras")
    both.fit(x, y, callbacks=[saver], verbose=0)
    loaded = keras.saving.load_model(tmp_path / "best.keras")
    np.testing.assert_equal(loaded.get_weights(), both.get_weights())
    assert loaded.evaluate(x, y, verbose=0) == pytest.approx(both.evaluate(x, y, verbose=0))
