"""Settings as plain, typed data: recipes, augmentation, and the config of one run."""

from keras_capsules.config.augmentation import PAPER_AUGMENTATION, Augmentation
from keras_capsules.config.recipe import Recipe
from keras_capsules.config.recipes import get_recipe, list_recipes

__all__ = ["PAPER_AUGMENTATION", "Augmentation", "Recipe", "get_recipe", "list_recipes"]
