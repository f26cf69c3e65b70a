"""Shifted digits to train on, and affine-distorted ones to test on, after affNIST."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_capsules._types import ImageShape
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.splits import Batch, Data, Split

PADDING = 6
DEGREES, SHEAR, SCALE = 20, 0.2, 0.2
CAVEAT = (
    "The novel digits are distorted by keras_capsules, with affNIST's ranges. "
    "They are not affNIST's own images."
)


@dataclasses.dataclass(frozen=True, eq=False)
class ShiftedSplit(Split):
    """Digits anywhere on a larger canvas: at a new place each time in training, else at one."""

    @property
    def image_shape(self) -> ImageShape:
        height, width, channels = super().image_shape
        return height + 2 * PADDING, width + 2 * PADDING, channels

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        digits, labels, _ = super().batch(indices)
        rng = np.random.default_rng(seed if self.training else 0)
        corners = rng.integers(0, 2 * PADDING, (len(self), 2), endpoint=True)[indices]
        images = np.zeros((len(digits), *self.image_shape), digits.dtype)
        for image, digit, (top, left) in zip(images, digits, corners, strict=True):
            image[top : top + digit.shape[0], left : left + digit.shape[1]] = digit
        return Batch(images, labels)


def affine_digits(digits: Data) -> Data:
    """The digits shifted, with one distorted copy of each test digit as the novel split."""
    if digits.test is None:
        raise ValueError("The data option `digits` must name a source with a test split.")
    rng, test = np.random.default_rng(0), digits.test
    images = np.stack([distorted(x, random_matrix(rng), rng) for x in np.asarray(test.images)])
    # A copy keeps its digit's hash, so it is left out of a score whenever that digit would be.
    hashes = Manifest.of({"test": test}).hashes[:, 1:]
    novel = dataclasses.replace(test, images=images, file_hashes=hashes)
    splits: dict[str, Any] = {
        name: ShiftedSplit(**vars(split)) for name, split in digits.splits.items()
    }
    return dataclasses.replace(digits, **splits, novel=novel, caveat=CAVEAT)


def random_matrix(rng: np.random.Generator) -> np.ndarray:
    """Turns, then shears along the rows, then scales each axis. It acts on (row, column)."""
    angle = np.radians(rng.uniform(-DEGREES, DEGREES))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shear = np.array([[1, 0], [rng.uniform(-SHEAR, SHEAR), 1]])
    return np.diag(rng.uniform(1 - SCALE, 1 + SCALE, 2)) @ shear @ turn


def distorted(digit: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The digit under `matrix`, at a random place on the canvas that keeps its ink inside."""
    from scipy import ndimage

    size = np.add(digit.shape[:2], 2 * PADDING)
    brightest = digit.max(axis=2)
    ink = np.argwhere(brightest >= min(brightest.max(), 1)) @ matrix.T
    first, last = -ink.min(axis=0), size - 1 - ink.max(axis=0)
    shift, inverse = first + rng.random(2) * (last - first), np.linalg.inv(matrix)
    channels = [
        ndimage.affine_transform(
            each, inverse, -inverse @ shift, tuple(size), order=1, mode="grid-constant"
        )
        for each in np.moveaxis(digit, 2, 0)
    ]
    return np.stack(channels, axis=2)
