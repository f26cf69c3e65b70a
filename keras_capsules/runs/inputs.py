"""What `predict` takes, as the arrays that a model takes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from keras_capsules._checks import check_images_fit
from keras_capsules._types import ImageShape, Shape
from keras_capsules.data.images import Framing, ImageFile, decode_images
from keras_capsules.data.listing import find_images
from keras_capsules.data.pixels import PixelScale, checked_images

Images = ImageFile | np.ndarray | Iterable[ImageFile | np.ndarray]


class Reader(NamedTuple):
    """Reads images as one run does."""

    shape: ImageShape
    scale: PixelScale
    takes: Shape
    """The shape that the model takes, in which `None` is any size."""
    framing: Framing

    def listed(self, images: Images) -> Any:
        """One item for each image: a file that is not yet decoded, or pixels from 0 to 255."""
        if _is_array(images):
            return self._pixels(images)
        one = isinstance(images, str | bytes | os.PathLike | Image.Image) or hasattr(images, "read")
        given: Any = [images] if one else list(images)  # type: ignore[arg-type]
        items: list = []
        for item in given:
            if isinstance(item, str | os.PathLike):
                if not (found := find_images(Path(item))):
                    raise ValueError(f"There are no images in {item}.")
                items += found
            elif _is_array(item) or isinstance(item, list):
                items.extend(self._pixels(item))
            else:
                items.append(item)
        if not items:
            raise ValueError("No images were given.")
        return items

    def read(self, items: Sequence) -> np.ndarray:
        """Some of those items as one array."""
        if isinstance(items, np.ndarray):
            return items
        encoded = [each for each in items if not _is_array(each)]
        files = decode_images(encoded, self.shape, self.framing)
        return np.stack([each if _is_array(each) else next(files) for each in items])

    def _pixels(self, images: Any) -> np.ndarray:
        images = np.asarray(images)
        if not images.size:
            raise ValueError("No images were given.")
        one = images.ndim == 2 or images.shape == self.shape
        if images.ndim == 3 and images.shape[1:] != self.shape[:2]:  # or else they are grey images
            one |= images.shape[:2] == self.shape[:2] or images.shape[2] == self.shape[2]
        batch = images[None] if one else images
        batch = batch[..., None] if batch.ndim == 3 else batch
        try:
            check_images_fit(self.takes, batch.shape[1:])
        except ValueError:
            raise ValueError(
                f"The model takes images of shape {self.takes}, with the channels last. The array "
                f"has shape {images.shape}. Resize it, or give files or Pillow images."
            ) from None
        return self.scale.read(checked_images(batch, "The array"), "The array")


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and np.asarray(value).dtype.kind not in "OUS"
