"""What a trained model asks of a source."""

from collections.abc import Sequence
from typing import NamedTuple

from keras_capsules._types import ImageShape
from keras_capsules.data.images import Framing
from keras_capsules.data.pixels import PixelScale
from keras_capsules.data.splits import Split

SCORED_FIRST = ("test", "validation", "train")


class Request(NamedTuple):
    """Asks for the one split to score, read as a run read its training images."""

    image_shape: ImageShape
    class_names: Sequence[str]
    pixel_scale: PixelScale
    numbered: bool = False
    """Whether the classes have agreed numbers, which may stand for their names."""
    framing: Framing = "stretch"
    multi_label: bool = False


class Offer(NamedTuple):
    """A source's test split, or else its validation split, or else all that it has."""

    name: str
    split: Split
    notes: Sequence[str] = ()
    published: bool = False
