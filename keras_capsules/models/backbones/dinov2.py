"""DINOv2 (Oquab et al., 2023) as a graph of Keras layers, filled from its published weights."""

import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_capsules._types import Shape, Tensor
from keras_capsules.layers._base import register

NAME = "dinov2_small"
MODEL_NAME = "dinov2"
"""Of the Keras model, whichever weights it has."""

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILES = ("config.json", "model.safetensors")

SIDE = 224
"""Smaller images are enlarged to this, because the features of fewer patches are much worse."""

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@register
class TokenPositions(keras.Layer):
    """Puts the class token before the patches' tokens, and adds each one's position."""

    def build(self, input_shape: Shape) -> None:
        self.table = self.add_weight((input_shape[1] + 1, input_shape[2]), "zeros", name="table")

    def call(self, inputs: Tensor) -> Tensor:
        return ops.pad(inputs, ((0, 0), (1, 0), (0, 0))) + self.table


def published_folder() -> Path:
    """Where Hugging Face's cache has the weights, which it downloads the first time."""
    import huggingface_hub as hub

    try:
        if not hub.try_to_load_from_cache(REPOSITORY, FILES[1], revision=REVISION):
            # Without a network this fails at once, whereas a download retries for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILES[0], revision=REVISION))
        paths = [hub.hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise OSError(
            f"The weights of {NAME} are not stored here, and cannot be downloaded ({error}). "
            "Either put "
            f"{' and '.join(FILES)} from https://huggingface.co/{REPOSITORY} into a folder and "
            'give `backbone=FOLDER`, or train from scratch with `model="entropy_compact"`.'
        ) from error
    return Path(paths[0]).parent


def dinov2(image_shape: Shape, folder: Path) -> keras.Model:
    """From RGB pixels of 0 to 255 to tokens: the class token, then the patches row by row.

    Args:
        image_shape: Any. It is resized to whole patches, and keeps its proportions.
        folder: Holds `FILES`, as `transformers` saves a `Dinov2Model`.
    """
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        config = json.loads((folder / FILES[0]).read_text("utf-8"))
        if config["model_type"] != "dinov2":
            raise ValueError(f"its model is a {config['model_type']}")
        return _graph(image_shape, config, load_file(folder / FILES[1]))
    except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(
            f"{folder} must hold the {' and '.join(FILES)} of a DINOv2 model, such as "
            f"https://huggingface.co/{REPOSITORY} ({type(error).__name__}: {error})."
        ) from error


def attention(backbone: keras.Model, blocks: int = 3) -> keras.Model:
    """From pixels to the class token's mean attention to each patch, in the last blocks."""
    shares = [each.output for each in backbone.operations if type(each).__name__ == "Softmax"]
    heads = ops.concatenate([each[:, :, 0, 1:] for each in shares[-blocks:]], axis=1)
    return keras.Model(backbone.input, ops.mean(heads, axis=1))


def _graph(shape: Shape, config: dict[str, Any], stored: dict[str, np.ndarray]) -> keras.Model:
    patch, width, heads = config["patch_size"], config["hidden_size"], config["num_attention_heads"]
    filled: dict[keras.Layer, list[np.ndarray]] = {}

    def norm(x: Tensor, key: str, name: str) -> Tensor:
        layer = layers.LayerNormalization(epsilon=config["layer_norm_eps"], name=name)
        filled[layer] = [stored[f"{key}.weight"], stored[f"{key}.bias"]]
        return layer(x)

    def dense(x: Tensor, key: str, name: str, gain: Any = 1, activation: Any = None) -> Tensor:
        kernel, bias = stored[f"{key}.weight"].T, stored[f"{key}.bias"]
        layer = layers.Dense(len(bias), activation, kernel_initializer="zeros", name=name)
        filled[layer] = [kernel * gain, bias * gain]
        return layer(x)

    enlargement = max(SIDE / max(shape[:2]), 1)
    rows, columns = (max(round(side * enlargement / patch), 1) for side in shape[:2])
    x = images = keras.Input(shape)
    for axis, count in enumerate((rows, columns)):
        if count * patch != shape[axis]:  # as a product, because exports have no bicubic resizing
            resize = layers.Dense(count * patch, use_bias=False, name=f"resize{axis}")
            filled[resize] = [_bicubic(shape[axis], count * patch).T]
            x = ops.swapaxes(resize(ops.swapaxes(x, axis + 1, 3)), axis + 1, 3)
    scale, offset = 1 / (255 * DEVIATION), -MEAN / DEVIATION
    x = layers.Rescaling(scale.tolist(), offset.tolist(), name="imagenet")(x)
    key = "embeddings.patch_embeddings.projection"
    embed, place = layers.Conv2D(width, patch, patch, name="patches"), TokenPositions(name="places")
    filled[embed] = [stored[f"{key}.weight"].transpose(2, 3, 1, 0), stored[f"{key}.bias"]]
    filled[place] = [_position_table(stored, rows, columns)]
    x = place(layers.Reshape((rows * columns, width), name="patch_tokens")(embed(x)))

    # As rows of one matrix, the tokens go through products that fuse with their bias.
    tokens, x = x.shape[1], ops.reshape(x, (-1, width))
    for number in range(config["num_hidden_layers"]):
        key, name = f"encoder.layer.{number}", f"block{number}"
        gains = [stored[f"{key}.layer_scale{branch}.lambda1"] for branch in (1, 2)]
        y = norm(x, f"{key}.norm1", f"{name}_norm1")
        parts = {"query": (width // heads) ** -0.5, "key": 1, "value": 1}
        projected = [
            dense(y, f"{key}.attention.attention.{part}", f"{name}_{part}", gain)
            for part, gain in parts.items()
        ]
        y = _attend(projected, tokens, heads)
        x = x + dense(y, f"{key}.attention.output.dense", f"{name}_mix", gains[0])
        y = norm(x, f"{key}.norm2", f"{name}_norm2")
        y = dense(y, f"{key}.mlp.fc1", f"{name}_widen", activation="gelu")
        x = x + dense(y, f"{key}.mlp.fc2", f"{name}_narrow", gains[1])
    x = ops.reshape(norm(x, "layernorm", "norm"), (-1, tokens, width))
    for layer, weights in filled.items():
        layer.set_weights(weights)
    return keras.Model(images, x, name=MODEL_NAME)


def _attend(projected: list[Tensor], tokens: int, heads: int) -> Tensor:
    """Attention within each image. The queries are already scaled."""
    width = projected[0].shape[-1]
    split = (ops.reshape(each, (-1, tokens, heads, width // heads)) for each in projected)
    orders = (0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3)
    queries, keys, values = (ops.transpose(*each) for each in zip(split, orders, strict=True))
    mixed = ops.matmul(ops.softmax(ops.matmul(queries, keys)), values)
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, width))


def _position_table(stored: dict[str, np.ndarray], rows: int, columns: int) -> np.ndarray:
    """The published grid of positions, resized, after the class token with its own position."""
    table = stored["embeddings.position_embeddings"][0]
    side = round((len(table) - 1) ** 0.5)
    grid = table[1:].reshape(side, side, -1)
    grid = _bicubic(side, columns) @ np.tensordot(_bicubic(side, rows), grid, 1)
    first = table[:1] + stored["embeddings.cls_token"][0]
    return np.concatenate([first, grid.reshape(rows * columns, -1)])


def _bicubic(old: int, new: int, a: float = -0.75) -> np.ndarray:
    """PyTorch's bicubic resizing as a matrix. The weights were trained with it, and no other."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres)
    weights = np.where(d <= 1, ((a + 2) * d - a - 3) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1)])
