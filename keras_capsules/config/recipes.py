"""The recipes by name, and from TOML files."""

import tomllib
from pathlib import Path
from typing import Any

from keras_capsules._checks import check_choice
from keras_capsules._types import StrPath
from keras_capsules.config.augmentation import PAPER_AUGMENTATION, Augmentation
from keras_capsules.config.bases import AS_PUBLISHED, QUICK
from keras_capsules.config.photo_recipes import PHOTO_RECIPES
from keras_capsules.config.recipe import Recipe
from keras_capsules.config.routing_recipes import ROUTING_RECIPES

_QUICK_COMPACT = QUICK.replace(
    image_budget=200_000,
    learning_rate=4e-3,
    adamw_decay=0.1,
    augment={"scale": 0.15, "shift": 0.1, "rotation": 12, "brightness": 20, "contrast": 0.2},
)

_ENTROPY_VOTING = AS_PUBLISHED.replace(
    epochs=50,
    batch_size=32,
    learning_rate=5e-4,
    schedule="constant",
    model_options={"entropy_capsnet": {"center": False}},
)
_SABOUR = AS_PUBLISHED.replace(
    steps=300_000,
    evaluate_every=1500,
    average_last=40,
    batch_size=128,
    learning_rate=1e-3,
    decay_steps=2000,
    min_learning_rate=1e-6,
    adam_epsilon=1e-8,
    margin_loss="averaged",
    decoder_weight=0.0005,
)
_SABOUR_PHOTOS = Augmentation(random_crop=True, brightness=63, contrast=0.8)
_MAZZIA = AS_PUBLISHED.replace(
    epochs=150, batch_size=16, learning_rate=5e-4, decay_rate=0.97, min_learning_rate=5e-5
)

_RECIPES = {
    "quick": QUICK,
    "quick_compact": _QUICK_COMPACT,
    **PHOTO_RECIPES,
    "quick_capsnet": QUICK.replace(
        image_budget=25_000, batch_size=128, learning_rate=2e-3, decoder_weight=0.0005
    ),
    "quick_efficient": QUICK.replace(image_budget=50_000, decoder_weight=0.0005),
    "quick_hvc": QUICK.replace(image_budget=20_000),
    "entropy_capsnet_mnist": QUICK.replace(
        epochs=40,
        batch_size=128,
        adamw_decay=0.05,
        validation=0.0,
        augment={"scale": 0.2, "rotation": 15, "shear": 0.2, "erase": 0.3},
        model_options={"entropy_capsnet": {"normalize_ink": True}},
    ),
    "entropy_compact_smallnorb": _QUICK_COMPACT.replace(
        epochs=20,
        validation=0.0,
        augment={"scale": 0.0, "rotation": 0.0, "shear": 0.0},
        model_options={"entropy_compact": {"resize": 48, "standardize": True}},
    ),
    "entropy_compact_cifar10": _QUICK_COMPACT.replace(
        epochs=100,
        batch_size=128,
        validation=0.0,
        augment=Augmentation(pixel_shift=3, flip=True, brightness=20, contrast=0.2, cutmix=1.0),
        model_options={
            "entropy_compact": {"width": 64, "depth": 3, "residual": True, "detail": 32}
        },
    ),
    "entropy_voting": _ENTROPY_VOTING,
    "entropy_voting_augmented": _ENTROPY_VOTING.replace(augment=PAPER_AUGMENTATION),
    "entropy_voting_decoder": _ENTROPY_VOTING.replace(decoder_weight=0.0005),
    "entropy_voting_augmented_decoder": _ENTROPY_VOTING.replace(
        augment=PAPER_AUGMENTATION, decoder_weight=0.0005
    ),
    "sabour_mnist": _SABOUR.replace(augment={"pixel_shift": 2}),
    "sabour_multimnist": _SABOUR.replace(steps=515_625),  # 1.1 passes over 60 million pairs
    "sabour_cifar10": _SABOUR.replace(
        steps=600_000, decoder_weight=0.0, augment=_SABOUR_PHOTOS.model_copy(update={"flip": True})
    ),
    "sabour_smallnorb": _SABOUR.replace(augment=_SABOUR_PHOTOS),
    # These authors weight the mean squared error, so their weights are divided by the pixels.
    "mazzia_mnist": _MAZZIA.replace(
        decoder_weight=0.392 / (28 * 28), augment={"digit_distortions": "mazzia"}
    ),
    "mazzia_multimnist": _MAZZIA.replace(
        steps=150 * 37_500,  # their epoch is 600,000 pairs
        evaluate_every=37_500,
        decay_steps=37_500,
        decoder_weight=0.196 / (36 * 36),
    ),
    "mazzia_smallnorb": _MAZZIA.replace(
        decoder_weight=0.392 / (48 * 48 * 2),
        augment={"random_crop": True, "brightness": 2 * 44.6, "contrast": 0.5},
    ),
    "byerly_mnist": AS_PUBLISHED.replace(
        epochs=300,
        batch_size=120,
        learning_rate=1e-3,
        decay_rate=0.98,
        min_learning_rate=1e-6,
        adam_epsilon=1e-8,
        weight_averaging=0.999,
        augment={"digit_distortions": "byerly"},
    ),
    **ROUTING_RECIPES,
}

_DEFAULTS = {
    "entropy_compact": "quick_compact",
    "entropy_photo": "photo",
    "entropy_photo_fine_tune": "photo_fine_tune",
    "capsnet": "quick_capsnet",
    "efficient_capsnet": "quick_efficient",
    "hvc_capsnet": "quick_hvc",
    "em_capsnet": "quick_em",
    "vb_capsnet": "quick_vb",
    "sr_capsnet": "quick_sr",
    "pooled_cnn": "quick_sr",
    "deepcaps": "quick_deepcaps",
}


def list_recipes() -> list[str]:
    """List the names that `get_recipe` takes.

    >>> [name for name in kc.list_recipes() if name.startswith("photo")]
    ['photo', 'photo_fine_tune']
    """
    return list(_RECIPES)


def get_recipe(name: StrPath = "quick", **changes: Any) -> Recipe:
    """Look up a recipe by its name, or read one from a file.

    Args:
        name: One of `list_recipes()`, or the path of a TOML file of changes to `"quick"`.
        **changes: New values for any fields.

    Returns:
        The `Recipe`.

    >>> kc.get_recipe("entropy_voting", epochs=3).batch_size
    32
    """
    return read_recipe(name, QUICK).replace(changes)


def default_recipe(model: str, preset: str | None = None) -> Recipe:
    """A model's quick recipe. It has a decoder where the model's authors use one."""
    recipe = _RECIPES[_DEFAULTS.get(model, "quick")]
    return recipe.replace(decoder_weight=0.0) if "cifar10" in (preset or "") else recipe


def read_recipe(name: StrPath, base: Recipe) -> Recipe:
    """A named recipe, or a file's changes to `base` or to the recipe that its `base` key names."""
    path = Path(name)
    if name in _RECIPES or not (path.suffix or path.is_file()):
        check_choice("recipe", name, _RECIPES)
        return _RECIPES[str(name)]
    try:
        changes = tomllib.loads(path.read_text("utf-8-sig"))
        if not changes:
            raise ValueError("it has no settings.")
        if "base" in changes:
            check_choice("recipe", changes["base"], _RECIPES)
            base = _RECIPES[changes.pop("base")]
        return base.replace(changes)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
