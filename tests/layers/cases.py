"""Every layer, with arguments that are not its defaults, and the shapes of its inputs."""

import keras
import numpy as np

import keras_capsules as kc

CAPSULES = [(6, 4)]
POSES = [(3, 2, 2, 4), (3, 2, 2)]
L2 = {"kernel_regularizer": "l2"}

CASES = {
    "BranchMerge": ({}, [(3,), (3,)]),
    "CISquash": ({"bar": 2.0, "power": 2}, CAPSULES),
    "CapsuleDropout": ({"rate": 0.3, "seed": 1}, CAPSULES),
    "CapsuleLength": ({}, CAPSULES),
    "CapsuleMask": ({}, CAPSULES),
    "ClassCapsule": ({"num_capsules": 3, "routing": kc.EMRouter(2, 0.5)} | L2, POSES),
    "ClassCapsule self": ({"num_capsules": 3, "routing": "self", "transform": None}, POSES),
    "ClassCapsule random": (
        {"num_capsules": 3, "routing": "random", "share_weights": False},
        POSES,
    ),
    "Conv3DRouting": ({"num_types": 3, "capsule_dim": 2, "iterations": 2} | L2, POSES[:1]),
    "ConvCapsule": ({"num_types": 3, "kernel_size": 2, "routing": kc.VariationalRouter(2)}, POSES),
    "ConvCapsule dynamic": (
        {"num_types": 2, "strides": 2, "padding": "same", "routing": kc.DynamicRouter(2)}
        | {"transform": "vector", "pose_dim": 3},
        POSES,
    ),
    "DepthwiseCapsule": ({"capsule_dim": 4, "kernel_size": (3, 2), "strides": 1} | L2, [(5, 4, 2)]),
    "DynamicRouting": ({"num_capsules": 3, "leaky": True, "use_bias": True} | L2, CAPSULES),
    "DynamicRouting shared": (
        # Narrow weights: these long children would give logits too large for bfloat16's digits.
        {"num_capsules": 3, "share_weights": True, "activation": kc.CISquash(1.0)}
        | {"kernel_initializer": "glorot_uniform"},
        CAPSULES,
    ),
    "DynamicRouting function": ({"num_capsules": 3, "activation": kc.ops.ci_squash}, CAPSULES),
    "EntropyVoting": ({}, [(6, 4), (3, 8)]),
    "EntropyVoting raw": (
        {"terms": ["divergence"], "moments": "printed", "activation": None, "epsilon": 1e-3},
        [(6, 4), (3, 8)],
    ),
    "ExponentialSquash": ({}, CAPSULES),
    "FeaturePooling maps": ({}, [(5, 4, 2)]),
    "FeaturePooling tokens": ({}, CAPSULES),
    "HomogeneousCapsule": ({"num_capsules": 3} | L2, CAPSULES),
    "ImageStandardization": ({}, [(5, 4, 2)]),
    "InkNormalization": ({}, [(5, 4, 2)]),
    "PowerActivation": ({"n": 3}, CAPSULES),
    "PrimaryCapsule 1-D": ({"num_types": 2, "kernel_size": 3, "scale": 0.5} | L2, [(9, 2)]),
    "PrimaryCapsule 2-D": ({"num_types": 2, "kernel_size": (3, 2), "padding": "same"}, [(5, 4, 2)]),
    "PrimaryCapsule 3-D": ({"num_types": 2, "kernel_size": 2, "strides": 1}, [(3, 3, 4, 2)]),
    "PrimaryPoses": ({"num_types": 2, "kernel_size": 2, "normalization": "type"} | L2, [(5, 4, 2)]),
    "SelfAttentionRouting": ({"num_capsules": 3, "capsule_dim": 5} | L2, CAPSULES),
    "SpreadSchedule": ({"steps": 5, "end": 0.5}, [(3,)]),
    "Squash": ({}, CAPSULES),
    "TransposeConv3DParent ripple": ({"num_capsules": 3, "ripple": 0.5}, CAPSULES),
    "TransposeConv3DParent": ({"num_capsules": 3, "center": False} | L2, CAPSULES),
}


def make(case, **more):
    return getattr(kc, case.split()[0])(**CASES[case][0], **more)


def call(layer, inputs):
    """The layer's output, with any activations as one more component of their poses."""
    outputs = layer(list(inputs) if len(inputs) > 1 else inputs[0])
    if not isinstance(outputs, list):
        return outputs
    return keras.ops.concatenate([outputs[0], keras.ops.expand_dims(outputs[1], -1)], axis=-1)


def random_inputs(case, batch):
    rng = np.random.default_rng(0)
    return [rng.uniform(0.1, 1.5, (batch, *shape)).astype("float32") for shape in CASES[case][1]]


def as_model(case, layer):
    inputs = [keras.Input(shape) for shape in CASES[case][1]]
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], call(layer, inputs))
