"""MultiMNIST: two overlapping digits of different classes, composed when they are asked for."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_capsules._checks import check_counts
from keras_capsules._types import ImageShape
from keras_capsules.data.splits import Batch, Data, Split

PADDING = 4


@dataclasses.dataclass(frozen=True, eq=False)
class PairedSplit(Split):
    """Pairs of the digits in `images`, with two-hot labels.

    As in the authors' code, a digit keeps one shift for all the pairs that it leads. In training
    its partner is drawn afresh each time; other splits hold `pairs` fixed partners for each digit.
    """

    num_classes: int = 10
    shift: int = 6
    pairs: int = 1

    def __len__(self) -> int:
        return len(self.labels) * (1 if self.training else self.pairs)

    @property
    def image_shape(self) -> ImageShape:
        height, width, channels = super().image_shape
        return height + 2 * PADDING, width + 2 * PADDING, channels

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        leaders = indices % len(self.labels)
        if self.training:
            partners, shifts = self._draw_partners(leaders, np.random.default_rng(seed))
        else:
            partners, shifts = (each[indices] for each in self._fixed_partners)
        first = self._placed(leaders, self._leader_shifts[leaders])
        second = self._placed(partners, shifts)
        in_order = (self.labels[leaders] < self.labels[partners]).reshape(-1, 1, 1, 1, 1)
        both = np.stack([first, second], axis=1)
        return Batch(
            images=np.minimum(first + second, 255),
            labels=self._two_hot(leaders, partners),
            objects=np.where(in_order, both, both[:, ::-1]),
        )

    def targets(self, indices: np.ndarray) -> np.ndarray:
        if self.training:
            return self.batch(indices).labels
        return self._two_hot(indices % len(self.labels), self._fixed_partners[0][indices])

    def _two_hot(self, leaders: np.ndarray, partners: np.ndarray) -> np.ndarray:
        one_hot = np.eye(self.num_classes, dtype="float32")
        return one_hot[self.labels[leaders]] + one_hot[self.labels[partners]]

    @functools.cached_property
    def _leader_shifts(self) -> np.ndarray:
        return self._draw_shifts(len(self.labels), np.random.default_rng(0))

    @functools.cached_property
    def _fixed_partners(self) -> tuple[np.ndarray, np.ndarray]:
        leaders = np.arange(len(self)) % len(self.labels)
        return self._draw_partners(leaders, np.random.default_rng(1))

    def _draw_shifts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(-self.shift, self.shift, (count, 2), endpoint=True)

    def _draw_partners(
        self, leaders: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.labels.min() == self.labels.max():
            raise ValueError("Pairs need digits of at least two classes.")
        partners = leaders.copy()
        while (clash := self.labels[partners] == self.labels[leaders]).any():
            partners[clash] = rng.integers(len(self.labels), size=clash.sum())
        return partners, self._draw_shifts(len(leaders), rng)

    def _placed(self, digits: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        margin = (PADDING + self.shift,) * 2
        images = np.asarray(self.images[digits], "float32")
        padded = np.pad(images, [(0, 0), margin, margin, (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, self.image_shape, (1, 2, 3))
        rows, columns = (self.shift - shifts).T
        return windows[np.arange(len(digits)), rows, columns, 0]


def multimnist(digits: Data, shift: int = 6, test_pairs: int = 20) -> Data:
    """MultiMNIST from a data set of single digits.

    Args:
        digits: Usually MNIST. Pairs never cross its splits.
        shift: The largest shift in pixels. The authors' code uses 6; their paper says 4.
        test_pairs: The partners of each test digit. "Reducing the dilution" uses 20.
    """
    check_counts(test_pairs=test_pairs)
    if not 0 <= shift <= min(digits.image_shape[:2]):
        raise ValueError(f"`shift` must be from 0 to the side of a digit. Received: {shift!r}")

    def paired(name: str, split: Split) -> PairedSplit:
        pairs = test_pairs if name == "test" else 1
        return PairedSplit(**vars(split), num_classes=digits.num_classes, shift=shift, pairs=pairs)

    splits: dict[str, Any] = {name: paired(name, split) for name, split in digits.splits.items()}
    return dataclasses.replace(digits, **splits)
