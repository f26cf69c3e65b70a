"""What the speed benchmark times: whole models, and each capsule layer alone."""

import functools

import keras
import numpy as np
from keras import layers, ops

import keras_capsules as kc
from benchmarks.speed import baselines
from benchmarks.speed.literal_routers import Literal
from keras_capsules.layers.routers import ROUTERS

SIZES = {28: ((28, 28, 1), 10, "mnist"), 96: ((96, 96, 1), 5, "smallnorb")}
WITH_DECODER = "entropy_capsnet+decoder"


def model_subject(name, size):
    """Ours and the literal model, with a loss and a function that makes a batch."""
    shape, classes, preset = SIZES[size]
    base = name.removesuffix("+decoder")
    ours = kc.create_model(base, shape, classes, preset)
    literal = baselines.literal_model(base, shape, classes)

    def batch(count):
        rng = np.random.default_rng(0)
        return rng.uniform(0, 255, (count, *shape)).astype("float32"), np.arange(count) % classes

    if name == WITH_DECODER:  # the paper's "with reconstruction" rows draw the image too
        capsules = ours.get_layer("class_capsules").output
        drawn = kc.ReconstructionDecoder((classes, 16), shape)(kc.CapsuleMask()(capsules))
        return keras.Model(ours.input, drawn), None, "mse", lambda count: (batch(count)[0],) * 2
    by_length = name in ("capsnet", "efficient_capsnet")
    return ours, literal, kc.MarginLoss() if by_length else "sparse_categorical_crossentropy", batch


def _relength(function):
    """A literal activation: keep the direction, and give the length as a function of the length."""

    def activation(x):
        length = baselines.norm(x, keepdims=True)
        return function(length) * x / length

    return activation


def _joined(make, *arguments):
    """A layer that gives `[poses, activations]`, with those as one tensor."""

    def call(inputs):
        poses, activations = make(*arguments)(inputs)
        return ops.concatenate([poses, ops.expand_dims(activations, -1)], axis=-1)

    return call


LAYERS = {
    "DepthwiseCapsule": ([(8, 8, 128)], kc.DepthwiseCapsule, lambda: baselines.depthwise_children),
    "TransposeConv3DParent": (
        [(1152, 8)],
        lambda: kc.TransposeConv3DParent(10),
        lambda: lambda x: baselines.transposed_parents(x, 10),
    ),
    "EntropyVoting": (
        [(1152, 8), (10, 16)],
        lambda: kc.EntropyVoting(activation=None),
        baselines.Voting,
    ),
    "PrimaryCapsule": ([(20, 20, 256)], kc.PrimaryCapsule, lambda: baselines.primary_capsules),
    "Squash": ([(1152, 8)], kc.Squash, lambda: baselines.squash),
    "CISquash": (
        [(1152, 8)],
        kc.CISquash,
        lambda: _relength(lambda n: (ops.minimum(n, 6.5) / 6.5) ** 3),
    ),
    "PowerActivation": (
        [(1152, 8)],
        kc.PowerActivation,
        lambda: _relength(lambda n: (n * n / (1 + n * n)) ** 6),
    ),
    "DynamicRouting": ([(1152, 8)], lambda: kc.DynamicRouting(10), lambda: baselines.Routing(10)),
    "DynamicRouting-9216": (
        [(9216, 8)],
        lambda: kc.DynamicRouting(10),
        lambda: baselines.Routing(10),
    ),
    "SelfAttentionRouting": (
        [(16, 8)],
        lambda: kc.SelfAttentionRouting(10),
        lambda: baselines.AttentionRouting(10),
    ),
    "HomogeneousCapsule": (
        [(484, 64)],
        lambda: kc.HomogeneousCapsule(10),
        lambda: baselines.Homogeneous(10),
    ),
    **{
        f"ConvCapsule-{name}": (
            [(6, 6, 16, 16), (6, 6, 16)],
            functools.partial(_joined, kc.ConvCapsule, 16, 3, 1, name),
            functools.partial(_joined, Literal, name, 16),
        )
        for name in ROUTERS
    },
}


class Gain(layers.Layer):
    """One trainable factor, so that training needs the gradient of the layer's input."""

    def build(self, shape):
        self.gain = self.add_weight((), "ones")

    def call(self, x):
        return x * self.gain


def layer_subject(name):
    """As `model_subject`, for one layer behind a `Gain`."""
    shapes, *makers = LAYERS[name]

    def model(make):
        inputs = [keras.Input(shape) for shape in shapes]
        scaled = [Gain()(each) for each in inputs]
        return keras.Model(inputs, make()(scaled if len(scaled) > 1 else scaled[0]))

    ours, literal = map(model, makers)
    return ours, literal, "mse", _batches(shapes, ours.output_shape[1:])


def _batches(input_shapes, output_shape):
    def batch(count):
        rng = np.random.default_rng(0)
        inputs = [rng.uniform(0.01, 0.3, (count, *each)).astype("float32") for each in input_shapes]
        return inputs, np.zeros((count, *output_shape), "float32")

    return batch
