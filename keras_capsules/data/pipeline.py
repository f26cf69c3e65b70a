"""From a split to batches. Every batch is a function of (seed, epoch, position).

A batch is read with NumPy and then transformed with `keras.ops`: inside tf.data on TensorFlow,
and as one compiled function on JAX, which then needs no TensorFlow.
"""

import dataclasses
import functools
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from keras_capsules._checks import check_counts
from keras_capsules._types import Tensor
from keras_capsules.config import Augmentation
from keras_capsules.data import transforms
from keras_capsules.data.digit_distortions import distort_digits
from keras_capsules.data.splits import Split, evenly_spread
from keras_capsules.ops import class_indicators

if TYPE_CHECKING:
    import tensorflow as tf


def make_dataset(
    split: Split,
    batch_size: int = 128,
    augment: Augmentation | Callable[[Tensor, Tensor], Tensor] | None = None,
    seed: int = 0,
    objects: bool = False,
) -> "tf.data.Dataset":
    """Make batches of `(images, labels)` for `model.fit`.

    A training split is shuffled anew in each epoch; other splits keep their order.

    Args:
        split: The examples, such as `load_data().train`.
        batch_size: The images in a batch. The last batch may be smaller.
        augment: An `Augmentation`, or a TensorFlow function from a batch of images and a stateless
            seed to new images. Under mixup or cutmix, labels are rows of shares.
        seed: Fixes the order and the augmentation of every epoch.
        objects: For MultiMNIST, gives `((images, each digit alone), labels)`, which is what
            `WithReconstruction` takes.

    Returns:
        A `tf.data.Dataset`. Its images are `(batch, height, width, channels)`, with float32 pixels
        from 0 to 255.

    >>> batches = kc.make_dataset(kc.load_data().train, batch_size=100)
    >>> images, labels = next(iter(batches))
    >>> print(len(batches), images.shape, labels.shape)
    50 (100, 28, 28, 1) (100,)
    """
    import tensorflow as tf

    if not isinstance(augment, Augmentation | None) and not callable(augment):
        raise ValueError(
            "`augment` must be an Augmentation, such as PAPER_AUGMENTATION, or a function of "
            f"(images, seed). Received: {augment!r}"
        )
    settings = augment if isinstance(augment, Augmentation) else Augmentation()
    pipeline = Pipeline(split, batch_size, settings, seed, objects=objects)
    custom = augment if callable(augment) else None
    count, passes = pipeline.batches_per_epoch, itertools.count()
    epoch = tf.data.Dataset.range(1).map(lambda _: tf.numpy_function(passes.__next__, (), tf.int64))
    steps = epoch.flat_map(lambda number: tf.data.Dataset.range(count).map(lambda p: (number, p)))
    batches = steps.map(pipeline.traced(full=False, custom=custom))
    return batches.apply(tf.data.experimental.assert_cardinality(count)).prefetch(2)


@dataclasses.dataclass(eq=False)
class Pipeline:
    """Makes a split's batches. The first five fields are as in `make_dataset`."""

    split: Split
    batch_size: int
    augment: Augmentation = dataclasses.field(default_factory=Augmentation)
    seed: int = 0
    objects: bool = False
    resize: Sequence[int] | None = None
    crop: Sequence[int] | None = None
    class_weights: np.ndarray | None = None
    """Adds each image's weight to the batch."""
    classes: int = 0
    """The width of mixed labels. By default, as many as the split's labels need."""

    def __post_init__(self) -> None:
        check_counts(batch_size=self.batch_size)
        self.batches_per_epoch = math.ceil(len(self.split) / self.batch_size)
        example = self.split.batch(evenly_spread(len(self.split), 256))
        self.objects = self.objects and example.objects is not None
        self.augment = _fitted(self.augment, example.images)
        rows = example.labels.shape[1:]
        self.classes = self.classes or (rows[0] if rows else int(self.split.labels.max()) + 1)
        self._order = functools.lru_cache(2)(self._shuffled)

    def steps(self, start: int, stop: int) -> Any:
        """The batches of those training steps. An epoch's last batch is filled from its first."""
        count, batch = self.batches_per_epoch, self._compiled
        if keras.backend.backend() == "jax":
            return _Steps(lambda step: batch(*self._read(*divmod(step, count), True)), start, stop)
        import tensorflow as tf

        # Nothing needs tuning, and freeing an iterator can wait a minute for the tuner's thread.
        options = tf.data.Options()
        options.autotune.enabled = False
        steps = tf.data.Dataset.range(start, stop)
        batches = steps.map(lambda step: batch(step // count, step % count))
        return batches.prefetch(2).with_options(options)

    def traced(self, full: bool, custom: Callable | None = None) -> Callable:
        """A TensorFlow function from an epoch and a position to that batch."""
        import tensorflow as tf

        on_jax = keras.backend.backend() == "jax"
        augmented = sys.modules["jax"].jit(self._augmented) if on_jax else self._augmented

        def read(epoch: int, position: int) -> list[np.ndarray]:
            images, labels, seed, draw = self._read(int(epoch), int(position), full)
            if on_jax:  # tf.data cannot trace JAX, so it is given the finished images
                images, labels = augmented(images, labels, seed, draw)
            return [np.asarray(images, "float32"), np.asarray(labels), seed, draw]

        example = read(0, 0)
        size = self.batch_size if full else None
        shapes = [(size, *example[0].shape[1:]), (size, *example[1].shape[1:]), (2,), (2,)]

        def batch(epoch: Tensor, position: Tensor) -> tuple:
            parts = tf.numpy_function(read, (epoch, position), [each.dtype for each in example])
            images, labels, seed, draw = map(tf.ensure_shape, parts, shapes, strict=True)
            if not on_jax:
                images, labels = augmented(images, labels, seed, draw)
            return self._packed(tf, custom(images, seed) if custom else images, labels)

        return tf.function(batch, autograph=False)

    @functools.cached_property
    def _compiled(self) -> Callable:
        """What `steps` makes a batch with. It is traced once, however often `steps` is called."""
        if keras.backend.backend() != "jax":
            return self.traced(full=True)
        return sys.modules["jax"].jit(lambda *parts: self._packed(ops, *self._augmented(*parts)))

    def _shuffled(self, epoch: int) -> np.ndarray:
        if not self.split.training:
            return np.arange(len(self.split))
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.split))

    def _read(self, epoch: int, position: int, full: bool) -> tuple[np.ndarray, ...]:
        """Images and labels, the seed of their augmentation, and the draw for `transforms.mix`."""
        places = np.arange(self.batch_size) + position * self.batch_size
        places = places % len(self.split) if full else places[places < len(self.split)]
        key = [self.seed, epoch, position]
        images, labels, objects = self.split.batch(self._order(epoch)[places], [*key, 1])
        if self.objects and objects is not None:  # as channels, they move with the image
            images = np.concatenate([images, *objects.swapaxes(0, 1)], axis=-1)
        rng = np.random.default_rng([*key, 2])
        seed, draw = rng.integers(2**31, size=2), np.zeros(2, "float32")
        if (settings := self.augment).mixes:
            paste = settings.cutmix and (not settings.mixup or rng.random() < 0.5)
            alpha = settings.cutmix if paste else settings.mixup
            draw[:] = rng.beta(alpha, alpha), paste
        return images, labels, seed, draw

    def _augmented(self, images: Tensor, labels: Tensor, seed: Tensor, draw: Tensor) -> tuple:
        settings, images = self.augment, ops.cast(images, "float32")
        seed = ops.cast(seed, "uint32") if keras.backend.backend() == "jax" else seed
        if self.resize:
            images = ops.image.resize(images, self.resize, data_format="channels_last")
        if settings.digit_distortions:
            images = distort_digits(images, seed, settings.digit_distortions == "mazzia")
        images = transforms.random_affine(images, seed, settings)
        if self.crop:
            images = transforms.crop(images, seed, self.crop, settings.random_crop)
        images = transforms.flip_and_light(images, seed, settings)
        if settings.erase:
            images = transforms.erase(images, seed, settings.erase)
        if settings.mixes:
            return transforms.mix(images, class_indicators(labels, self.classes), seed, draw)
        return images, labels

    def _packed(self, library: Any, images: Tensor, labels: Tensor) -> tuple:
        """What `fit` takes. `library` is TensorFlow or `keras.ops`, whichever made the images."""
        if self.objects:
            parts = images.shape[3] // self.split.image_shape[2]
            images, *objects = library.split(images, parts, axis=3)
            images = images, library.stack(objects, axis=1)
        if self.class_weights is None:
            return images, labels
        weights = ops.sum(class_indicators(labels, self.classes) * self.class_weights, axis=1)
        return images, labels, weights


class _Steps(keras.utils.PyDataset):
    """Unlike a generator, it loses no batch when `fit` looks at the first ones."""

    def __init__(self, batch: Callable[[int], tuple], start: int, stop: int) -> None:
        super().__init__()
        self.batch, self.numbers = batch, range(start, stop)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> tuple:
        return self.batch(self.numbers[index])


def _fitted(settings: Augmentation, images: np.ndarray) -> Augmentation:
    """Choose the fill, and keep the brightness from drowning dim images such as 12-bit ones."""
    if images.ndim < 4:  # stored features, which are not augmented
        return settings
    black_corners = np.mean(images[:, [0, 0, -1, -1], [0, -1, 0, -1]] == 0) > 0.9
    fill = settings.fill if settings.fill != "auto" else "zero" if black_corners else "edge"
    brightness = settings.brightness * min(float(images.max()) / 255, 1)
    return settings.model_copy(update={"fill": fill, "brightness": brightness})
