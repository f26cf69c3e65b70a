import functools
import os
import subprocess

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.models.backbones import dinov2
from tests.helpers import assert_close, python, to_numpy
from tests.tiny_dinov2 import write_dinov2


def trainable_in(backbone):
    return {each.name.split("_")[0] for each in backbone.layers if each.trainable_weights}


@pytest.mark.parametrize("name", ["entropy_photo", "entropy_compact"])
@pytest.mark.parametrize("last", [layers.Identity, layers.Flatten, lambda: layers.Reshape((16, 3))])
def test_a_backbone_may_give_maps_features_or_tokens(name, last, rng):
    backbone = keras.Sequential([keras.Input((6, 6, 3)), layers.Conv2D(3, 3), last()], name="base")
    model = kc.create_model(name, (6, 6, 3), 4, backbone=backbone)
    assert_close(to_numpy(model(rng.uniform(0, 255, (2, 6, 6, 3)))).sum(axis=1), np.ones(2))
    assert bool(model.get_layer("base").trainable_weights) == (name == "entropy_compact")
    assert backbone.trainable_weights


def test_the_midrange_of_the_patches_stands_beside_the_class_token(photo_run):
    pooling = photo_run.model.get_layer("features")
    tokens = np.array([[[1], [-1], [0], [0], [15]]], "float32")
    assert_close(type(pooling).from_config(pooling.get_config())(tokens), [[1 / 5, 7 / 5]])


def test_a_keras_application_gets_the_pixels_that_it_expects(monkeypatch, rng):
    build = keras.applications.VGG16

    @functools.wraps(build)
    def small(include_top, input_shape):
        return keras.Sequential([keras.Input(input_shape), layers.Identity()], name="base")

    monkeypatch.setitem(kc.models.backbones.given._APPLICATIONS, "VGG16", small)
    model, x = (
        kc.create_model("entropy_photo", (4, 4, 3), 2, backbone="VGG16"),
        rng.random((1, 4, 4, 3)),
    )
    (seen,) = kc.analysis.layer_outputs(model, 255 * x, "base")
    assert_close(seen, keras.applications.vgg16.preprocess_input(255 * x))


def test_a_folder_gives_what_the_hub_does_and_its_last_blocks_can_be_tuned(tmp_path, rng):
    x, folder = rng.uniform(0, 255, (1, 20, 40, 1)), write_dinov2(tmp_path / "weights")
    usual = kc.create_model("entropy_photo", x.shape[1:], 3)
    tuned = kc.create_model("entropy_photo", x.shape[1:], 3, backbone=folder, fine_tune=1)
    assert_close(*(kc.analysis.layer_outputs(each, x, "features")[0] for each in (usual, tuned)))
    assert trainable_in(usual.get_layer("dinov2")) == set()
    assert trainable_in(tuned.get_layer("dinov2")) == {"block1", "norm"}
    assert trainable_in(kc.with_new_classes(tuned, 2).get_layer("dinov2")) == {"block1", "norm"}
    (folder / "model.safetensors").write_bytes(b"cut short")
    for options, message in (
        ({"backbone": folder}, "must hold the config.json and model.safetensors"),
        ({"backbone": "ResNet5"}, "Did you mean 'ResNet50'"),
        ({"fine_tune": 3}, "from 0 to 2"),
    ):
        with pytest.raises(ValueError, match=message):
            kc.create_model("entropy_photo", (8, 8, 3), 2, **options)


def test_new_classes_start_level(photo_run, run, rng):
    for model in photo_run.model, run.model:
        x = rng.uniform(0, 255, (2, *model.input_shape[1:]))
        assert_close(kc.with_new_classes(model, 5)(x), np.full((2, 5), 0.2), 1e-3)


@pytest.mark.slow
@pytest.mark.skipif("KERAS_CAPSULES_PEERS" not in os.environ, reason="needs KERAS_CAPSULES_PEERS")
def test_the_published_model_equals_transformers(tmp_path, rng):
    online = {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path)}
    ask = "from keras_capsules.models.backbones import dinov2; print(dinov2.published_folder())"
    folder = tmp_path / python("-c", ask, **online).stdout.strip()
    script = """
import sys, numpy as np, torch, transformers
x = torch.tensor(np.load(sys.argv[2])).float().permute(0, 3, 1, 2)
np.save(sys.argv[2], transformers.Dinov2Model.from_pretrained(sys.argv[1])(x)[0].detach().numpy())
"""
    for shape in (224, 224, 3), (168, 280, 3):
        x, file = rng.uniform(0, 255, (2, *shape)), tmp_path / "x.npy"
        np.save(file, (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
        subprocess.run([os.environ["KERAS_CAPSULES_PEERS"], "-c", script, folder, file], check=True)
        gap = np.abs(to_numpy(dinov2.dinov2(shape, folder)(x)) - np.load(file)).max()
        print(f"{shape}: {gap:.1e}")
        assert gap < 1e-3
