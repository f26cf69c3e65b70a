"""The branching model of "No Routing Needed Between Capsules", with Z-derived capsules."""

from keras import layers

from keras_capsules._types import Tensor
from keras_capsules.layers import BranchMerge, CapsuleLength, HomogeneousCapsule
from keras_capsules.models.blocks import classify, require_side

BRANCHES = ((32, 48, 64), (80, 96, 112), (128, 144, 160))

PRESETS: dict[str, dict] = {
    "mnist": {"pixel_mean": 128.0, "pixel_std": 128.0},
    "smallnorb": {"resize": 48, "crop": 32, "standardize": True},
}


def hvc_capsnet(
    x: Tensor, num_classes: int, classifier_activation: str | None = "softmax"
) -> Tensor:
    """Nine convolutions, with homogeneous capsules after every third one."""
    require_side(x, 19)
    lengths = []
    for branch, widths in enumerate(BRANCHES, start=1):
        for filters in widths:
            x = layers.Conv2D(
                filters,
                3,
                use_bias=False,
                kernel_initializer="random_normal",
                name=f"conv{filters}",
            )(x)
            x = _norm_relu(x, f"conv{filters}_relu")
        children = layers.Reshape((-1, x.shape[-1]), name=f"positions{branch}")(x)
        capsules = HomogeneousCapsule(num_classes, name=f"class_votes{branch}")(children)
        deepest = branch == len(BRANCHES)
        capsules = _norm_relu(capsules, "class_capsules" if deepest else f"capsules{branch}")
        lengths.append(CapsuleLength(name=f"lengths{branch}")(capsules))
    return classify(BranchMerge(name="scores")(lengths), classifier_activation)


def _norm_relu(x: Tensor, name: str) -> Tensor:
    return layers.ReLU(name=name)(layers.BatchNormalization(scale=False, name=f"{name}_norm")(x))
