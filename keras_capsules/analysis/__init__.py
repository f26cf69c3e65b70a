"""Numbers about a trained model, as arrays, and plots made from them."""

from keras_capsules.analysis import plots
from keras_capsules.analysis.capsules import (
    activation_curves,
    activation_maps,
    child_lengths,
    couplings,
    influence,
    layer_outputs,
    ordered_activations,
    ordered_couplings,
)
from keras_capsules.analysis.decoding import dimension_sweep, reconstructions
from keras_capsules.analysis.evidence import heat_maps, nearest_images
from keras_capsules.analysis.explain import explain
from keras_capsules.analysis.scores import confident_mistakes, densities, score_terms

__all__ = [
    "activation_curves",
    "activation_maps",
    "child_lengths",
    "confident_mistakes",
    "couplings",
    "densities",
    "dimension_sweep",
    "explain",
    "heat_maps",
    "influence",
    "layer_outputs",
    "nearest_images",
    "ordered_activations",
    "ordered_couplings",
    "plots",
    "reconstructions",
    "score_terms",
]
