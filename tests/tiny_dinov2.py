"""A DINOv2 of a few random weights, which stands for the published one in the default tests."""

import json

import numpy as np
from safetensors.numpy import save_file

from keras_capsules.models.backbones import dinov2

WIDTH, BLOCKS, PATCH = 16, 2, 28


def write_dinov2(folder):
    rng, weights = np.random.default_rng(0), {}

    def add(key, *shape):
        norm = len(shape) == 1
        values = np.ones(shape) if norm else rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights.update({f"{key}.weight": values, f"{key}.bias": rng.normal(0, 0.1, shape[0])})

    add("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH)
    add("layernorm", WIDTH)
    for key, count in ("cls_token", 1), ("position_embeddings", 26):
        weights[f"embeddings.{key}"] = rng.normal(0, 0.1, (1, count, WIDTH))
    for block in (f"encoder.layer.{number}" for number in range(BLOCKS)):
        for key in "attention.query", "attention.key", "attention.value", "output.dense":
            add(f"{block}.attention.{key}", WIDTH, WIDTH)
        for number in 1, 2:
            add(f"{block}.norm{number}", WIDTH)
            add(f"{block}.mlp.fc{number}", WIDTH, WIDTH)
            weights[f"{block}.layer_scale{number}.lambda1"] = np.full(WIDTH, 0.3)
    config = {"model_type": "dinov2", "patch_size": PATCH, "hidden_size": WIDTH}
    config |= {"num_attention_heads": 2, "num_hidden_layers": BLOCKS, "layer_norm_eps": 1e-6}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file({k: v.astype("float32") for k, v in weights.items()}, folder / "model.safetensors")
    return folder


def write_hub_cache(cache):
    """As `huggingface_hub` leaves it after a download."""
    name = f"models--{dinov2.REPOSITORY.replace('/', '--')}"
    write_dinov2(cache / name / "snapshots" / dinov2.REVISION)
