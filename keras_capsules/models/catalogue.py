"""The models by name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import keras

from keras_capsules._checks import check_choice, check_counts
from keras_capsules._types import ImageShape, Tensor
from keras_capsules.config.options import typed
from keras_capsules.models import cnn, entropy_compact, entropy_photo
from keras_capsules.models.blocks import prepare_pixels
from keras_capsules.models.heads.decoders import ReconstructionDecoder
from keras_capsules.models.papers import (
    capsnet,
    deepcaps,
    efficient_capsnet,
    em_capsnet,
    entropy_capsnet,
    hvc_capsnet,
    sr_capsnet,
    vb_capsnet,
)


class _Entry(NamedTuple):
    build: Callable[..., Tensor]
    presets: dict[str, dict]
    decoder: Callable[..., keras.Model] = ReconstructionDecoder


_CATALOGUE = {
    "entropy_capsnet": _Entry(entropy_capsnet.entropy_capsnet, entropy_capsnet.PRESETS),
    "entropy_compact": _Entry(entropy_compact.entropy_compact, entropy_compact.PRESETS),
    "entropy_photo": _Entry(entropy_photo.entropy_photo, entropy_photo.PRESETS),
    "cnn": _Entry(cnn.cnn, cnn.PRESETS),
    "capsnet": _Entry(capsnet.capsnet, capsnet.PRESETS, capsnet.capsnet_decoder),
    "efficient_capsnet": _Entry(
        efficient_capsnet.efficient_capsnet,
        efficient_capsnet.PRESETS,
        efficient_capsnet.efficient_decoder,
    ),
    "hvc_capsnet": _Entry(hvc_capsnet.hvc_capsnet, hvc_capsnet.PRESETS),
    "em_capsnet": _Entry(em_capsnet.em_capsnet, em_capsnet.PRESETS),
    "vb_capsnet": _Entry(vb_capsnet.vb_capsnet, vb_capsnet.PRESETS),
    "sr_capsnet": _Entry(sr_capsnet.sr_capsnet, sr_capsnet.PRESETS),
    "pooled_cnn": _Entry(sr_capsnet.pooled_cnn, sr_capsnet.PRESETS),
    "deepcaps": _Entry(deepcaps.deepcaps, deepcaps.PRESETS, deepcaps.deepcaps_decoder),
}


def list_models() -> list[str]:
    """List the names that `create_model` takes.

    >>> kc.list_models()[:4]
    ['entropy_capsnet', 'entropy_compact', 'entropy_photo', 'cnn']
    """
    return list(_CATALOGUE)


def list_presets(name: str) -> list[str]:
    """List a model's presets. A preset holds the model's sizes for one data set.

    Args:
        name: One of `list_models()`.

    Returns:
        The names that `create_model` takes as that model's `preset`.

    >>> kc.list_presets("sr_capsnet")
    ['mnist', 'smallnorb']
    """
    return list(_entry(name).presets)


def option_types(name: str) -> dict[str, Any]:
    """The type of each option that `create_model` takes for a model."""
    return _options_of(_entry(name).build, skip=2) | _options_of(prepare_pixels, skip=1)


def checked_options(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A model's options as values of their types."""
    types = option_types(name)
    if name == "entropy_photo":  # which a user may have without having asked for it
        for key in options.keys() & option_types("entropy_compact").keys() - types.keys():
            raise ValueError(
                f"entropy_photo has no option {key!r}, but entropy_compact has. "
                'To train that model from scratch, give `model="entropy_compact"`.'
            )
    return typed("model", options, types)


def is_for_photos(name: str, options: Mapping[str, Any]) -> bool:
    """Whether this is `entropy_photo` or its dense control."""
    return "entropy_photo" in (name, options.get("stem"))


def create_model(
    name: str,
    input_shape: Sequence[int],
    num_classes: int,
    preset: str | None = None,
    **options: Any,
) -> keras.Model:
    """Build one of the catalogue's models, with new weights.

    Args:
        name: One of `list_models()`.
        input_shape: The height, width and channels of an image.
        num_classes: The number of classes, which is at least 2.
        preset: The model's shape for a data set, one of `list_presets(name)`; by default `"mnist"`.
        **options: Override the preset. docs/models.md lists them.

    Returns:
        An uncompiled Functional model. It takes pixels from 0 to 255, `(batch, *input_shape)`, and
        gives scores, `(batch, num_classes)`.

    >>> kc.create_model("entropy_capsnet", (28, 28, 1), 10).output_shape
    (None, 10)
    """
    entry = _entry(name)
    check_choice(f"{name} preset", preset or "mnist", entry.presets)
    options = checked_options(name, options)
    if keras.config.image_data_format() != "channels_last":
        raise ValueError(
            "These models take images with their channels last. "
            'Call keras.config.set_image_data_format("channels_last") first.'
        )
    if len(input_shape) != 3:
        raise ValueError(f"`input_shape` is (height, width, channels). Received: {input_shape}")
    check_counts(height=input_shape[0], width=input_shape[1], channels=input_shape[2])
    check_counts(num_classes=num_classes)
    if num_classes < 2:
        raise ValueError(f"`num_classes` must be at least 2. Received: {num_classes}")

    pretrained = options.get("backbone") is not None or is_for_photos(name, options)
    raw_pixels = {"pixel_std": 1.0} if pretrained else {}
    options = raw_pixels | entry.presets[preset or "mnist"] | options
    pixel_options = options.keys() & _options_of(prepare_pixels, skip=1)
    images = keras.Input(tuple(map(int, input_shape)), name="images")
    x = prepare_pixels(images, **{key: options.pop(key) for key in pixel_options})
    return keras.Model(images, entry.build(x, int(num_classes), **options), name=name)


def create_decoder(name: str, capsule_shape: Sequence[int], image_shape: ImageShape) -> keras.Model:
    """Build the decoder that a catalogue model's authors use, for `WithReconstruction`.

    Args:
        name: One of `list_models()`. Any other name gives a `ReconstructionDecoder`.
        capsule_shape: The shape of the model's class capsules, `(classes, dim)`.
        image_shape: The height, width and channels of what it is to draw.

    Returns:
        A model from masked capsules, `(batch, classes * dim)`, to images.

    >>> decoder = kc.create_decoder("capsnet", (10, 16), (28, 28, 1))
    >>> decoder.input_shape, decoder.output_shape
    ((None, 160), (None, 28, 28, 1))
    """
    build = _CATALOGUE[name].decoder if name in _CATALOGUE else ReconstructionDecoder
    return build(capsule_shape, image_shape)


def _entry(name: str) -> _Entry:
    check_choice("model", name, _CATALOGUE)
    return _CATALOGUE[name]


def _options_of(function: Callable, skip: int) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())
    return {each.name: each.annotation for each in parameters[skip:]}
