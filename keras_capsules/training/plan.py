"""The steps that settle a run: its config, its data and its model."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_capsules._checks import check_choice, check_images_fit
from keras_capsules._types import StrPath
from keras_capsules.config import Recipe
from keras_capsules.config.merge import OWN_MODEL, Config, by_owner, merge
from keras_capsules.data import Data
from keras_capsules.data.sources.choice import AFFINE, MADE_FROM, Source
from keras_capsules.models import create_model, list_models, list_presets, with_new_classes
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.backbones.given import located, set_fine_tune
from keras_capsules.models.catalogue import checked_options, is_for_photos
from keras_capsules.models.features import has_features
from keras_capsules.models.temperature import without_temperature
from keras_capsules.models.transfer import fresh_copy, with_activation
from keras_capsules.runs import Run, fingerprints, format_1
from keras_capsules.runs.folder import MODEL, START, RunFolder
from keras_capsules.runs.pretrained import reference_to
from keras_capsules.tasks.objective import Loss, describe_loss
from keras_capsules.tasks.scores import output_kind
from keras_capsules.training import defaults
from keras_capsules.training.division import Division


def settle_config(
    data: Data | StrPath | None,
    model: str | keras.Model | None,
    recipe: Recipe | StrPath | None,
    seed: int | None,
    preset: str | None,
    loss: Loss | None,
    settings: Mapping[str, Any],
    saved: Config | None,
    earlier: Run | None,
) -> Config:
    """Fill what `train` was not given from the resumed run, the earlier run, or the defaults."""
    before = saved or Config()
    if earlier and model is not None:
        raise ValueError("A run that starts from an earlier one takes its model: give only one.")
    if isinstance(data, Data) and any(key.startswith("data.") for key in settings):
        raise ValueError("Data options apply only to data that is given by its name or path.")
    if saved and data is None and saved.data is None:
        raise ValueError("This run trains on arrays in memory: give them to `train` again.")
    found = data if isinstance(data, Data) else Source.find(data or before.data)
    source = found.source if isinstance(found, Data) else found.name
    data_name, changes = MADE_FROM.get(source or "", source), by_owner(settings)
    if source == AFFINE and recipe is None and not saved:
        settings = {f"augment.{key}": 0.0 for key in defaults.DISTORTIONS} | dict(settings)

    given = earlier.model if earlier else model or (saved.model if saved else None)
    given = given or defaults.default_model(found, changes["data"])
    if given == OWN_MODEL:
        raise ValueError("This run trains a model of your own: give it to `train` again.")
    adjustable = {"fine_tune"} if earlier and has_features(earlier.model) else set()
    if isinstance(given, str):
        known = data_name in list_presets(given)
        if given == "entropy_photo" and preset in ("cifar10", "smallnorb"):
            raise ValueError(f'The preset {preset!r} needs `model="entropy_compact"`.')
        preset = preset or before.preset or (data_name if known else None)
    elif preset or changes["model"].keys() - adjustable:
        raise ValueError(
            "Presets and model options apply only to a model that is given by name, not to your "
            "own or to that of `start_from`."
        )

    inherited = saved or (earlier.config if earlier else before)
    if not isinstance(seed := inherited.seed if seed is None else seed, int) or seed >> 32:
        raise ValueError(f"The seed must be an integer from 0 to {2**32 - 1}. Received: {seed!r}")
    config = merge(
        saved,
        recipe,
        settings,
        family=defaults.family(given, before.model_options | changes["model"]),
        data=source,
        model=given if isinstance(given, str) else OWN_MODEL,
        preset=preset,
        start_from=earlier and reference_to(earlier.path),
        loss=describe_loss(loss) or inherited.loss,
        seed=seed,
    )
    for name in config.recipe.model_options:
        check_choice("model", name, list_models())
    if config.model == OWN_MODEL:
        return config
    options = checked_options(config.model, config.model_options)
    if options.get("backbone") is not None:
        options["backbone"] = located(options["backbone"])
    elif is_for_photos(config.model, options):
        located(dinov2.NAME)  # before the images are decoded, which can take minutes
    return config.model_copy(update={"model_options": options})


def read_data(config: Config, model: object, earlier: Run | None, resumed: bool) -> Data:
    """Image files are decoded to suit the model. A resumed run has recorded how."""
    source, options = Source.find(config.data), config.data_options
    if source.has_files and not resumed:
        options = defaults.decoding(config, earlier.model if earlier else model, earlier) | options
    return source.load(options)


def build_model(
    config: Config, data: Data, given: object, earlier: Run | None, resumed: RunFolder | None = None
) -> keras.Model:
    """The model to train, with every random draw of its layers fixed by the run's seed."""
    keras.utils.set_random_seed(config.seed)
    kept = [name for name in (START, MODEL) if resumed and (resumed.path / name).exists()]
    if earlier and resumed and kept:
        model = without_temperature(resumed.read_model(kept[0]))
    elif earlier:
        same = earlier.class_names == data.class_names
        model = without_temperature(earlier.model)
        model = format_1.as_it_started(resumed, config, model) if resumed else model
        model = model if same else with_new_classes(model, data.num_classes)
        if earlier.multi_label != data.multi_label:
            model = with_activation(model, data.multi_label)
    elif isinstance(given, keras.Model):
        model = without_temperature(_functional(given, data))
    else:
        options = {
            key: fresh_copy(value) if isinstance(value, keras.Layer) else value
            for key, value in config.model_options.items()
        }
        shape = data.image_shape, data.num_classes
        model = create_model(config.model, *shape, config.preset, **options)
        model = with_activation(model, True) if data.multi_label else model
    if earlier and "fine_tune" in config.model_options:
        set_fine_tune(model, config.model_options["fine_tune"])
    check_images_fit(model.input_shape[1:], data.image_shape)
    if model.output_shape != (None, data.num_classes):
        raise ValueError(
            f"The model must give one score for each of the {data.num_classes} classes. "
            f"Its output has shape {model.output_shape}."
        )
    if data.multi_label and output_kind(model) in ("softmax", "raw"):
        raise ValueError("Images with several labels need a model that ends in a sigmoid.")
    rng = np.random.default_rng(config.seed)
    for variable in model.variables:
        if variable.name == "seed_generator_state":
            variable.assign(np.array([rng.integers(2**31), 0], variable.dtype))
    return model


def fingerprinted(config: Config, data: Data, model: keras.Model) -> Config:
    """The config with what a resumed run's data and model must match."""
    return config.model_copy(
        update={
            "data_options": data.options,
            "data_contents": fingerprints.data_contents(data),
            "architecture": fingerprints.architecture(model),
            "layer_options": fingerprints.layer_options(model),
        }
    )


@dataclasses.dataclass(frozen=True)
class Plan:
    """Everything that decides a run's result."""

    config: Config
    data: Data
    division: Division
    model: keras.Model
    head: keras.Model | None = None
    """The model's last layers, if the division holds their features in place of images."""

    @property
    def trained(self) -> keras.Model:
        """What the division's splits go into."""
        return self.head or self.model


def _functional(model: keras.Model, data: Data) -> keras.Model:
    if isinstance(model, keras.Function) or (isinstance(model, keras.Sequential) and model.built):
        return model
    images = keras.Input(data.image_shape)
    return keras.Model(images, model(images), name=f"{model.name}_on_images")
