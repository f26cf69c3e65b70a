"""What random changes training images undergo, as plain data."""

from typing import Literal

from pydantic import Field

from keras_capsules.config.options import Settings


class Augmentation(Settings):
    """The random changes that training images undergo. By default nothing changes.

    Each range is drawn uniformly, for each image anew. Give one to `make_dataset`, or as a recipe's
    `augment`.

    >>> augment = kc.Augmentation(rotation=15, flip=True)
    >>> augment.rotation, augment.shift
    (15.0, 0.0)
    """

    scale: float = Field(default=0.0, ge=0, lt=1)
    """Sizes run from `1 - scale` to `1 + scale`."""
    shift: float = Field(default=0.0, ge=0, le=1)
    """The largest shift, as a share of the side."""
    rotation: float = Field(default=0.0, ge=0, le=180)
    """The largest rotation in degrees."""
    shear: float = Field(default=0.0, ge=0, le=1)
    """The largest shear, as a slope."""
    pixel_shift: int = Field(default=0, ge=0)
    """The largest shift by whole pixels, which does not blur."""
    fill: Literal["auto", "zero", "edge"] = "auto"
    """What moves in from outside. `"auto"` is zero for images with black corners, like digits."""
    random_crop: bool = False
    """Moves the crop, if there is one, from the centre to a random place."""
    flip: bool = False
    """Mirrors half of the images left to right."""
    brightness: float = Field(default=0.0, ge=0, le=255)
    """The most that is added to or taken from every pixel; less if the brightest is below 255."""
    contrast: float = Field(default=0.0, ge=0, le=1)
    """Contrast factors run from `1 - contrast` to `1 + contrast`."""
    erase: float = Field(default=0.0, ge=0, lt=1)
    """The sides of a patch that is painted in the image's mean colour, as a share of its own."""
    digit_distortions: Literal["byerly", "mazzia"] | None = None
    """The baselines' rotation, shift, narrowing and erasing of MNIST digits."""
    mixup: float = Field(default=0.0, ge=0)
    """Blends pairs of images and their labels, in shares drawn from Beta(mixup, mixup)."""
    cutmix: float = Field(default=0.0, ge=0)
    """Pastes a patch of one image into another instead. With both, each takes half the batches."""

    @property
    def mixes(self) -> bool:
        """Whether labels become each class's share of an image."""
        return bool(self.mixup or self.cutmix)


PAPER_AUGMENTATION = Augmentation(scale=0.2, shift=0.2, rotation=20, shear=0.2)
"""Our reading of the "±20%" of "Entropy Voting Between Capsules".

>>> kc.PAPER_AUGMENTATION.scale, kc.PAPER_AUGMENTATION.rotation
(0.2, 20.0)
"""
