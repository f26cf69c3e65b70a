"""Functional models: the catalogue, the decoders, and views of a model."""

from keras_capsules.models.catalogue import create_decoder, create_model, list_models, list_presets
from keras_capsules.models.heads.decoders import ReconstructionDecoder
from keras_capsules.models.transfer import with_new_classes
from keras_capsules.models.with_reconstruction import WithReconstruction

__all__ = [
    "ReconstructionDecoder",
    "WithReconstruction",
    "create_decoder",
    "create_model",
    "list_models",
    "list_presets",
    "with_new_classes",
]
