"""The two recipes that the named ones start from."""

from keras_capsules.config.augmentation import Augmentation
from keras_capsules.config.recipe import Recipe

QUICK = Recipe(
    augment=Augmentation(scale=0.1, shift=0.08, rotation=10, shear=0.1, random_crop=True)
)

AS_PUBLISHED = Recipe(
    schedule="exponential",
    warmup=0.0,
    label_smoothing=0.0,
    batch_norm_momentum=None,
    validation=0.0,
)
