"""The recipes for a head on a pretrained backbone."""

from keras_capsules.config.augmentation import Augmentation
from keras_capsules.config.recipe import Recipe

PHOTO_RECIPES = {
    "photo": Recipe(image_budget=10_000, evaluate_every=50, learning_rate=1e-3),
    "photo_fine_tune": Recipe(
        image_budget=3000,
        batch_size=16,
        learning_rate=1e-3,
        augment=Augmentation(scale=0.15, shift=0.1, rotation=12, brightness=20, contrast=0.2),
    ),
}
