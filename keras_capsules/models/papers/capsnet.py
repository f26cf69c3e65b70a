"""The CapsNet of "Dynamic Routing Between Capsules", as in its authors' code."""

from collections.abc import Callable

import keras
from keras import layers

from keras_capsules._checks import check_choice
from keras_capsules._types import ImageShape, Tensor
from keras_capsules.layers import (
    CapsuleDropout,
    CapsuleLength,
    CISquash,
    DynamicRouting,
    PowerActivation,
    PrimaryCapsule,
    Squash,
)
from keras_capsules.models.blocks import NORB_CROP, require_side, smallest_side, truncated_normal
from keras_capsules.models.heads.decoders import ReconstructionDecoder

_CIFAR10 = {"crop": 24, "standardize": True, "padding": "same", "leaky": True}

PRESETS: dict[str, dict] = {
    "mnist": {},
    "multimnist": {},
    "smallnorb": NORB_CROP | {"standardize": True, "primary_scale": 1 / 9},
    "cifar10": _CIFAR10 | {"num_types": 64, "primary_scale": 1 / 9},
    "cifar10_8": _CIFAR10 | {"num_types": 8, "primary_scale": 1 / 9},
}


def capsnet(
    x: Tensor,
    num_classes: int,
    primary_activation: str | Callable[[Tensor], Tensor] = "squash",
    bar: float = 6.5,
    power: float | None = None,
    primary_scale: float = 1 / 6,
    num_types: int = 32,
    padding: str = "valid",
    iterations: int = 3,
    leaky: bool = False,
    routing: keras.Layer | None = None,
    dropout: float = 0.0,
    weight_decay: float = 0.0,
) -> Tensor:
    """A convolution, primary capsules and routing. The scores are the class capsules' lengths."""
    if padding == "valid":
        require_side(x, smallest_side((9, 9), (1, 2)))
    shared = {
        "bias_initializer": keras.initializers.Constant(0.1),
        "kernel_regularizer": keras.regularizers.L2(weight_decay / 2) if weight_decay else None,
    }
    x = layers.Conv2D(
        256,
        9,
        padding=padding,
        activation="relu",
        kernel_initializer=truncated_normal(0.05),
        name="conv1",
        **shared,
    )(x)
    x = PrimaryCapsule(
        num_types,
        padding=padding,
        scale=primary_scale,
        kernel_initializer=truncated_normal(0.1),
        name="primary_capsules",
        **shared,
    )(x)
    x = _named(_activation(primary_activation, bar, power), "child_capsules", x)
    if dropout:
        x = CapsuleDropout(dropout, name="dropout")(x)
    routing = routing or DynamicRouting(
        num_classes,
        iterations=iterations,
        leaky=leaky,
        use_bias=True,
        kernel_initializer=truncated_normal(0.1),
        name="class_capsules",
        **shared,
    )
    x = _named(routing, "class_capsules", x)
    if len(x.shape) != 3 or x.shape[1] != num_classes:
        raise ValueError(
            f"`routing` must return (batch, {num_classes}, dim). Received shape: {x.shape}"
        )
    return CapsuleLength(name="scores")(x)


def capsnet_decoder(capsule_shape: tuple[int, int], image_shape: ImageShape) -> keras.Model:
    """The dense decoder, with the authors' initialisers."""
    bias = keras.initializers.Constant(0.1)
    return ReconstructionDecoder(
        capsule_shape, image_shape, kernel_initializer=truncated_normal(0.1), bias_initializer=bias
    )


def _activation(choice: str | Callable, bar: float, power: float | None) -> Callable:
    if callable(choice):
        return choice
    check_choice("primary_activation", choice, ("squash", "ci_squash", "power"))
    if choice == "ci_squash":
        return CISquash(bar, 3 if power is None else power, name="child_capsules")
    if choice == "power":
        return PowerActivation(6 if power is None else power, name="child_capsules")
    return Squash(name="child_capsules")


def _named(function: Callable, name: str, x: Tensor) -> Tensor:
    """Apply a layer or function so that its result can be found under `name`."""
    if not isinstance(function, keras.Layer):
        return layers.Activation(function, name=name)(x)
    x = function(x)
    return x if function.name == name else layers.Identity(name=name)(x)
