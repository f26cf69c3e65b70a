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
from keras_capsules.ops.numerics import at_least_float32, class_indicators, top_classes
from keras_capsules.ops.routing import (
    Routing,
    dynamic_routing,
    homogeneous_capsules,
    self_attention_routing,
    votes,
)

__all__ = [
    "Moments",
    "Routing",
    "VotingTerms",
    "at_least_float32",
    "ci_squash",
    "class_indicators",
    "depthwise_capsules",
    "dynamic_routing",
    "entropy_voting",
    "exponential_squash",
    "homogeneous_capsules",
    "length",
    "lognormal_entropy",
    "lognormal_moments",
    "power_activation",
    "self_attention_routing",
    "squash",
    "top_classes",
    "transposed_parents",
    "votes",
    "voting_terms",
]
