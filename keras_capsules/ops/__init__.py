"""The papers' equations as pure functions of tensors, for any Keras backend."""

from keras_capsules.ops.activations import (
    ci_squash,
    exponential_squash,
    length,
    power_activation,
    squash,
)
from keras_capsules.ops.convolutions import depthwise_capsules, transposed_parents
from keras_capsules.ops.entropy import (
    Moments,
    VotingTerms,
    entropy_voting,
    lognormal_entropy,
    lognormal_moments,
    voting_terms,
)
from keras_capsules.ops.gaussian_routing import em_routing, variational_routing
from keras_capsules.ops.numerics import at_least_float32, class_indicators, top_classes
from keras_capsules.ops.pose_routing import agreement_routing, conv3d_routing, self_routing
from keras_capsules.ops.routing import (
    Routing,
    dynamic_routing,
    homogeneous_capsules,
    self_attention_routing,
    votes,
)
from keras_capsules.ops.vote_sums import Routed, Votes
from keras_capsules.ops.windows import Windows

__all__ = [
    "Moments",
    "Routed",
    "Routing",
    "Votes",
    "VotingTerms",
    "Windows",
    "agreement_routing",
    "at_least_float32",
    "ci_squash",
    "class_indicators",
    "conv3d_routing",
    "depthwise_capsules",
    "dynamic_routing",
    "em_routing",
    "entropy_voting",
    "exponential_squash",
    "homogeneous_capsules",
    "length",
    "lognormal_entropy",
    "lognormal_moments",
    "power_activation",
    "self_attention_routing",
    "self_routing",
    "squash",
    "top_classes",
    "transposed_parents",
    "variational_routing",
    "votes",
    "voting_terms",
]
