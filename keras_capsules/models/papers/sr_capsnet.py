"""The smallNORB model of "Self-Routing Capsule Networks", and its pooled controls."""

import math
from typing import Literal

import keras
from keras import layers

from keras_capsules._checks import check_counts
from keras_capsules._types import Tensor
from keras_capsules.layers import ClassCapsule, ConvCapsule, PrimaryPoses
from keras_capsules.layers.routers import Router, SelfRouter, new_router
from keras_capsules.models.blocks import (
    BATCH_NORM_MOMENTUM,
    NORB_CROP,
    classify,
    conv_norm_relu,
    window_children,
)
from keras_capsules.models.heads.voting import voting_head
from keras_capsules.ops.entropy import TERMS

PRESETS: dict[str, dict] = {"mnist": {}, "smallnorb": NORB_CROP}


def sr_capsnet(
    x: Tensor,
    num_classes: int,
    width: int = 16,
    num_types: int = 32,
    depth: int = 0,
    routing: str | Router = "self",
    iterations: int = 3,
) -> Tensor:
    """Six convolutions, primary poses, `depth` capsule convolutions and the classes' activations.

    Any router can take self-routing's place. `routing="entropy"` puts entropy voting on the trunk.
    """
    x = trunk(x, width)
    if routing == "entropy":
        if depth:
            raise ValueError("Entropy voting has no capsule convolutions, so `depth` must be 0.")
        scores = voting_head(window_children(x), num_classes, True, TERMS, "lognormal", 1e-4)
        return classify(scores, "softmax")
    check_counts(depth=depth or 1)
    router = new_router(routing, iterations=iterations)
    x = PrimaryPoses(
        num_types, kernel_size=3, padding="same", normalization="channel", name="child_capsules"
    )(x)
    # Self-routing learns a dense layer for each child. Others get as many weights, as matrices.
    own = isinstance(router, SelfRouter)
    for index in range(1, depth + 1):
        limit = math.sqrt(6 / (256 * num_types))
        start = keras.initializers.RandomUniform(-limit, limit) if own else None
        poses, activations = ConvCapsule(
            num_types,
            routing=router,
            padding="same",
            transform="vector" if own else "matrix",
            kernel_initializer=start,
            name=f"conv_capsules{index}",
        )(x)
        x = [_normalized(poses, index), activations]
    transform = None if own else "matrix"
    x = ClassCapsule(num_classes, router, False, 0.0, transform, name="class_capsules")(x)
    return layers.Identity(dtype="float32", name="scores")(x[1])


def pooled_cnn(
    x: Tensor,
    num_classes: int,
    width: int = 16,
    pool: Literal["average", "max"] = "average",
    classifier_activation: str | None = "softmax",
) -> Tensor:
    """The control: the same six convolutions, pooled over all positions, and a dense layer."""
    pooling = layers.GlobalAveragePooling2D if pool == "average" else layers.GlobalMaxPooling2D
    x = pooling(name="pool")(trunk(x, width))
    return classify(layers.Dense(num_classes, name="scores")(x), classifier_activation)


def trunk(x: Tensor, width: int) -> Tensor:
    """Padded 3x3 convolutions. Every second one halves the maps and doubles their number."""
    check_counts(width=width)
    for index in range(1, 7):
        x = conv_norm_relu(x, index, width * 2 ** (index // 2), 3, 2 - index % 2, "same")
    return x


def _normalized(poses: Tensor, index: int) -> Tensor:
    maps = layers.Reshape((*poses.shape[1:3], -1))(poses)
    maps = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"pose_norm{index}")(maps)
    return layers.Reshape(poses.shape[1:])(maps)
