"""The public way into the tf.data pipeline, which imports TensorFlow only when it is called."""

from typing import TYPE_CHECKING

from keras_capsules.data.splits import Split

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_capsules.data.pipeline import Augment


def make_dataset(
    split: Split,
    batch_size: int = 128,
    augment: "Augment" = None,
    seed: int = 0,
    objects: bool = False,
) -> "tf.data.Dataset":
    """Batches of `(images, labels)` for `model.fit`, with float32 pixels from 0 to 255.

    A training split is shuffled anew in each epoch; other splits keep their order.

    Args:
        split: Such as `load_data().train`.
        batch_size: The last batch may be smaller.
        augment: An `Augmentation`, or a TensorFlow function from a batch of images and a
            stateless seed to new images.
        seed: Fixes the order and the augmentation of every epoch.
        objects: For MultiMNIST, gives `((images, each digit alone), labels)`, which is what
            `WithReconstruction` takes.
    """
    from keras_capsules.data.pipeline import Pipeline

    return Pipeline(split, batch_size, augment, seed, objects=objects).epochs()
