"""Capsule networks for Keras 3."""

from keras_capsules import analysis, ops
from keras_capsules.acceleration import accelerate
from keras_capsules.config import PAPER_AUGMENTATION, Augmentation, Recipe, get_recipe, list_recipes
from keras_capsules.data import (
    Data,
    Split,
    decode_image,
    from_arrays,
    load_data,
    make_dataset,
)
from keras_capsules.layers import (
    BranchMerge,
    CapsuleDropout,
    CapsuleLength,
    CapsuleMask,
    CISquash,
    DepthwiseCapsule,
    DynamicRouting,
    EntropyVoting,
    ExponentialSquash,
    FeaturePooling,
    HomogeneousCapsule,
    ImageStandardization,
    InkNormalization,
    PowerActivation,
    PrimaryCapsule,
    SelfAttentionRouting,
    Squash,
    TransposeConv3DParent,
)
from keras_capsules.losses import MarginLoss
from keras_capsules.metrics import TopKMatchAccuracy
from keras_capsules.models import (
    ReconstructionDecoder,
    WithReconstruction,
    create_decoder,
    create_model,
    list_models,
    list_presets,
    with_new_classes,
)
from keras_capsules.runs import (
    Predictions,
    Run,
    export_model,
    list_pretrained,
    load_pretrained,
    load_run,
)
from keras_capsules.studies import Comparison, compare
from keras_capsules.tasks import Report
from keras_capsules.training import Devices, TrainingDiverged, train
from keras_capsules.version import __version__

__all__ = [
    "PAPER_AUGMENTATION",
    "Augmentation",
    "BranchMerge",
    "CISquash",
    "CapsuleDropout",
    "CapsuleLength",
    "CapsuleMask",
    "Comparison",
    "Data",
    "DepthwiseCapsule",
    "Devices",
    "DynamicRouting",
    "EntropyVoting",
    "ExponentialSquash",
    "FeaturePooling",
    "HomogeneousCapsule",
    "ImageStandardization",
    "InkNormalization",
    "MarginLoss",
    "PowerActivation",
    "Predictions",
    "PrimaryCapsule",
    "Recipe",
    "ReconstructionDecoder",
    "Report",
    "Run",
    "SelfAttentionRouting",
    "Split",
    "Squash",
    "TopKMatchAccuracy",
    "TrainingDiverged",
    "TransposeConv3DParent",
    "WithReconstruction",
    "__version__",
    "accelerate",
    "analysis",
    "compare",
    "create_decoder",
    "create_model",
    "decode_image",
    "export_model",
    "from_arrays",
    "get_recipe",
    "list_models",
    "list_presets",
    "list_pretrained",
    "list_recipes",
    "load_data",
    "load_pretrained",
    "load_run",
    "make_dataset",
    "ops",
    "train",
    "with_new_classes",
]
