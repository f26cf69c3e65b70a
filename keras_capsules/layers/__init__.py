"""Keras layers: weights, shapes and configuration over `keras_capsules.ops`."""

from keras_capsules.layers.branch_merge import BranchMerge
from keras_capsules.layers.capsule_dropout import CapsuleDropout
from keras_capsules.layers.capsule_length import CapsuleLength
from keras_capsules.layers.capsule_mask import CapsuleMask
from keras_capsules.layers.ci_squash import CISquash
from keras_capsules.layers.class_capsule import ClassCapsule
from keras_capsules.layers.conv3d_routing import Conv3DRouting
from keras_capsules.layers.conv_capsule import ConvCapsule
from keras_capsules.layers.depthwise_capsule import DepthwiseCapsule
from keras_capsules.layers.dynamic_routing import DynamicRouting
from keras_capsules.layers.entropy_voting import EntropyVoting
from keras_capsules.layers.exponential_squash import ExponentialSquash
from keras_capsules.layers.feature_pooling import FeaturePooling
from keras_capsules.layers.homogeneous_capsule import HomogeneousCapsule
from keras_capsules.layers.image_standardization import ImageStandardization
from keras_capsules.layers.ink_normalization import InkNormalization
from keras_capsules.layers.power_activation import PowerActivation
from keras_capsules.layers.primary_capsule import PrimaryCapsule
from keras_capsules.layers.primary_poses import PrimaryPoses
from keras_capsules.layers.self_attention_routing import SelfAttentionRouting
from keras_capsules.layers.spread_schedule import SpreadSchedule
from keras_capsules.layers.squash import Squash
from keras_capsules.layers.transpose_conv3d_parent import TransposeConv3DParent

__all__ = [
    "BranchMerge",
    "CISquash",
    "CapsuleDropout",
    "CapsuleLength",
    "CapsuleMask",
    "ClassCapsule",
    "Conv3DRouting",
    "ConvCapsule",
    "DepthwiseCapsule",
    "DynamicRouting",
    "EntropyVoting",
    "ExponentialSquash",
    "FeaturePooling",
    "HomogeneousCapsule",
    "ImageStandardization",
    "InkNormalization",
    "PowerActivation",
    "PrimaryCapsule",
    "PrimaryPoses",
    "SelfAttentionRouting",
    "SpreadSchedule",
    "Squash",
    "TransposeConv3DParent",
]
