import re

import keras
import numpy as np
import pytest

import keras_capsules as kc
from tests.helpers import assert_close, python
from tests.models.small import images_for, loss_for, small_model

every_model = pytest.mark.parametrize("name", kc.list_models())


def trainable(model):
    return sum(np.prod(each.shape) for each in model.trainable_weights)


@pytest.mark.parametrize(
    ("name", "preset", "shape", "classes", "count"),
    [
        ("entropy_capsnet", None, (28, 28, 1), 10, 603_946),
        ("entropy_capsnet", "smallnorb", (96, 96, 1), 5, 805_541),
        ("capsnet", None, (28, 28, 1), 10, 6_804_384),
        ("capsnet", "multimnist", (36, 36, 1), 10, 9_425_824),
        ("capsnet", "smallnorb", (96, 96, 2), 5, 6_661_200),
        ("capsnet", "smallnorb", (96, 96, 1), 5, 6_640_464),
        ("capsnet", "cifar10_8", (32, 32, 3), 10, 2_864_352),
        ("capsnet", "cifar10", (32, 32, 3), 10, 22_476_448),
        ("efficient_capsnet", None, (28, 28, 1), 10, 161_824),
        ("efficient_capsnet", "multimnist", (36, 36, 1), 10, 154_656),
        ("efficient_capsnet", "smallnorb", (96, 96, 2), 5, 151_664),
        ("hvc_capsnet", None, (28, 28, 1), 10, 1_513_686),
        ("em_capsnet", "smallnorb", (96, 96, 2), 5, 68_618),
        ("vb_capsnet", "smallnorb", (96, 96, 2), 5, 68_714),
        ("sr_capsnet", "smallnorb", (96, 96, 1), 5, 814_960),
        ("pooled_cnn", "smallnorb", (96, 96, 1), 5, 144_309),
        ("deepcaps", None, (28, 28, 1), 10, 8_441_920),
        ("deepcaps", "cifar10", (32, 32, 3), 10, 13_359_424),
    ],
)
def test_trainable_parameters(name, preset, shape, classes, count):
    model = kc.create_model(name, shape, classes, preset)
    assert trainable(model) == count


@pytest.mark.parametrize(
    ("name", "capsules", "shape", "count"),
    [
        ("capsnet", (10, 16), (36, 36, 1), 1_936_144),
        ("capsnet", (5, 16), (32, 32, 2), 2_665_984),
        ("efficient_capsnet", (10, 16), (28, 28, 1), 1_411_344),
        ("efficient_capsnet", (5, 16), (48, 48, 2), 229_570),
        ("deepcaps", (10, 32), (28, 28, 1), 58_417),
        ("deepcaps", (10, 32), (64, 64, 3), 67_571),
    ],
)
def test_decoder_parameters(name, capsules, shape, count):
    decoder = kc.create_decoder(name, capsules, shape)
    assert (trainable(decoder), decoder.output_shape[1:]) == (count, shape)


@every_model
def test_shapes(name, rng):
    options = {"num_types": 1} if name in ("capsnet", "deepcaps") else {}
    for shape in (28, 28, 1), (96, 96, 2), (64, 64, 3), (37, 53, 3):
        if name == "entropy_photo" and shape[2] == 2:
            with pytest.raises(ValueError, match="takes grey or RGB images"):
                kc.create_model(name, shape, 2)
            continue
        model = kc.create_model(name, shape, 2, **options)
        assert model.output_shape == (None, 2)
    assert np.isfinite(model.predict_on_batch(images_for(model, 2, rng))).all()


@every_model
def test_a_tiny_image_works_or_the_error_names_the_true_minimum(name, rng):
    side = 3
    if name not in ("entropy_compact", "entropy_photo", "sr_capsnet", "pooled_cnn", "deepcaps"):
        with pytest.raises(ValueError, match=r"at least (\d+)x") as error:
            kc.create_model(name, (3, 3, 1), 2)
        side = int(re.search(r"at least (\d+)x", str(error.value))[1])
    model = kc.create_model(name, (side, side, 1), 2)
    assert np.isfinite(model.predict_on_batch(images_for(model, 2, rng))).all()


@pytest.mark.parametrize(
    "trained",
    [["entropy_capsnet", "sr_capsnet"], pytest.param(kc.list_models(), marks=pytest.mark.slow)],
    ids=["two", "all"],
)
def test_models_take_any_batch_and_train_on_in_a_fresh_process(trained, rng, tmp_path):
    for name in kc.list_models():
        model = small_model(name)
        x = images_for(model, 4, rng)
        if name in trained:
            model.compile("adam", loss_for(name))
            assert np.isfinite(model.fit(x, np.arange(4) % 3, 2, verbose=0).history["loss"][0])
        scores = model.predict(x, 3, verbose=0)  # a batch of three, and one of one
        assert_close(model.predict_on_batch(x[1:]), scores[1:])
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / f"{name}.npz", x=x[:3], scores=scores[:3])
    script = """
import pathlib, sys, keras, keras_capsules, numpy as np
for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model, saved = keras.saving.load_model(path, safe_mode=True), np.load(path.with_suffix(".npz"))
    np.testing.assert_allclose(model.predict_on_batch(saved["x"]), saved["scores"], atol=1e-4)
    if model.compiled:
        model.fit(saved["x"], np.arange(3), verbose=0)
        print(int(model.optimizer.iterations))
"""
    assert python("-c", script, tmp_path).stdout.split() == ["3"] * len(trained)


@every_model
def test_mixed_float16_stays_finite(name, policy, rng):
    policy("mixed_float16")
    model = small_model(name)
    model.compile(keras.optimizers.SGD(1e-3), loss_for(name), auto_scale_loss=False)
    x = images_for(model, 3, rng) * np.float32([0, 1, 1]).reshape(3, 1, 1, 1)
    assert np.isfinite(model.train_on_batch(x, np.arange(3)))
    assert all(np.isfinite(each).all() for each in model.get_weights())


@pytest.mark.parametrize("name", ["entropy_capsnet", "entropy_compact", "cnn", "hvc_capsnet"])
def test_probabilities_are_the_softmax_of_the_raw_scores(name, rng):
    model, raw = small_model(name), small_model(name, classifier_activation=None)
    raw.set_weights(model.get_weights())
    x = images_for(model, 2, rng)
    assert_close(model(x), keras.ops.softmax(raw(x)))


def test_capsnet_weight_decay_is_half_the_summed_squares_of_the_kernels():
    model = small_model("capsnet", weight_decay=1e-2)
    squares = sum(np.square(each.numpy()).sum() for each in model.weights if each.name == "kernel")
    assert float(sum(model.losses)) == pytest.approx(0.005 * squares, rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"stem": "entropy_compact"}])
def test_depth_adds_a_convolution_after_each_pooling(options):
    def filters(depth):
        name = "cnn" if options else "entropy_compact"
        model = kc.create_model(name, (16, 16, 1), 2, width=2, depth=depth, **options)
        return [each.filters for each in model.layers if each.name.startswith("conv")]

    assert filters(2) == sorted([*filters(1), 4, 8])


def test_the_control_takes_the_sizes_of_the_papers_stem():
    def stem(name):
        sizes = {"filters": (2, 3, 4), "kernels": (3, 5, 3), "strides": (1, 1, 2)}
        model = kc.create_model(name, (16, 16, 1), 2, **sizes)
        return [each.output.shape[1:] for each in model.layers if each.name.startswith("conv")]

    assert stem("cnn") == stem("entropy_capsnet") == [(14, 14, 2), (10, 10, 3), (4, 4, 4)]


def test_children_and_decoder_stay_bounded_on_large_images():
    model = kc.create_model("entropy_compact", (224, 224, 3), 196)
    assert model.get_layer("child_capsules").output.shape[1] <= 512
    assert model.count_params() < 1e6
    assert kc.ReconstructionDecoder((196, 16), (256, 256, 3)).output_shape == (None, 96, 96, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "capsnett"}, "Did you mean 'capsnet'"),
        ({"preset": "smalnorb"}, "Did you mean 'smallnorb'"),
        ({"centre": False}, "Did you mean 'center'"),
        ({"input_shape": (28, 28)}, "height, width, channels"),
        ({"num_classes": 1}, "at least 2"),
    ],
)
def test_mistakes_are_named(arguments, message):
    usual = {"name": "entropy_capsnet", "input_shape": (28, 28, 1), "num_classes": 10}
    with pytest.raises(ValueError, match=message):
        kc.create_model(**usual | arguments)
