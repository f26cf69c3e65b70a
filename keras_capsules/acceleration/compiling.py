"""XLA in place of TensorFlow's own kernels, where TensorFlow was imported without oneDNN.

Those kernels multiply stacks of matrices at a third of XLA's speed. Only the model's call is
compiled, so a user's loss, metrics and optimiser need not suit XLA.
"""

import sys
from collections.abc import Callable
from typing import Any

import keras

from keras_capsules._types import Tensor
from keras_capsules.acceleration.wrappers import Wrapper

HAS_XLA = sys.platform == "linux"
"""It is untried on the other systems' builds of TensorFlow."""

SMALLEST_BATCH = {False: 24, True: 8}
"""On fewer images XLA is no faster than the plain model, in inference and in training."""

SUITED = {
    *("InputLayer", "Rescaling", "Resizing", "Cropping2D", "ZeroPadding2D", "Flatten", "Reshape"),
    *("Dense", "Dropout", "Activation", "ReLU", "LeakyReLU", "Softmax", "Add", "Concatenate"),
    *("BatchNormalization", "GroupNormalization", "MaxPooling2D", "GlobalAveragePooling2D"),
    *("Conv2D", "DepthwiseConv2D", "ImageStandardization", "InkNormalization"),
    *("DepthwiseCapsule", "TransposeConv3DParent", "EntropyVoting", "HomogeneousCapsule"),
    *("PrimaryCapsule", "DynamicRouting", "SelfAttentionRouting", "BranchMerge"),
    *("Squash", "CISquash", "PowerActivation", "ExponentialSquash"),
    *("CapsuleLength", "CapsuleDropout"),
}
"""The layers that XLA runs well, and that add no loss and no mask."""


def can_compile(model: keras.Model) -> bool:
    """Whether a twin takes images of one size, and its every step is known to suit XLA."""
    return (
        HAS_XLA
        and all(len(each.shape) == 4 and None not in each.shape[1:] for each in model.inputs)
        and all(map(_suits, model.operations))
    )


def _suits(step: keras.Operation) -> bool:
    layer = step.layer if isinstance(step, Wrapper) else step
    activation = getattr(layer, "activation", None) or keras.activations.linear
    if type(step) is keras.layers.Conv2D:  # grouped or dilated, as the twin would have wrapped it
        return False
    if type(step) is keras.layers.DepthwiseConv2D:  # XLA's is slow, except as a single window
        sizes = step.get_build_config()["input_shape"][1:3]
        if tuple(sizes) != step.kernel_size:
            return False
    return (
        type(layer).__name__ in SUITED
        and {_package(layer), _package(activation)} <= {"keras", "keras_capsules"}
        and getattr(step, "activity_regularizer", None) is None
        and getattr(step, "interpolation", "bilinear") == "bilinear"
        and not getattr(step, "antialias", False)
    )


def _package(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def compiled_call(fast: Callable[..., Tensor], plain: keras.Model) -> Callable[..., Tensor]:
    """A model's `call`, which runs `fast` under XLA where that pays, and otherwise `plain`."""
    import tensorflow as tf

    def call(inputs: Any, training: bool | None = None, mask: Any = None, **kwargs: Any) -> Any:
        def as_it_is() -> Any:
            return plain(inputs, training=training, mask=mask, **kwargs)

        first, smallest = keras.tree.flatten(inputs)[0], SMALLEST_BATCH[bool(training)]
        masked = any(each is not None for each in keras.tree.flatten(mask))
        if tf.executing_eagerly() or tf.distribute.has_strategy() or masked or kwargs:
            return as_it_is()
        if tf.__internal__.get_enclosing_xla_context():  # nested, it would compile in every step
            return fast(inputs, training)
        # A new function for each trace, which sees layers that have been frozen since the last.
        jit = tf.function(jit_compile=True, autograph=False)
        compiled = jit(lambda: _logits_beside(fast(inputs, training)))
        if first.shape[0] is None and not training:
            large = tf.shape(first)[0] >= smallest
            return _logits_within(*tf.cond(large, compiled, lambda: _logits_beside(as_it_is())))
        large = first.shape[0] is None or first.shape[0] >= smallest
        return _logits_within(*compiled()) if large else as_it_is()

    return call


def _logits_beside(outputs: Any) -> tuple[Any, dict[int, Tensor]]:
    """Keras pins a softmax's logits to its output. Without them, a loss clips its gradient."""
    pinned = (getattr(each, "_keras_logits", None) for each in keras.tree.flatten(outputs))
    return outputs, {number: each for number, each in enumerate(pinned) if each is not None}


def _logits_within(outputs: Any, logits: dict[int, Tensor]) -> Any:
    for number, each in logits.items():
        keras.tree.flatten(outputs)[number]._keras_logits = each
    return outputs
