"""How to train, as plain data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError

from keras_capsules._checks import check_choice, suggestion
from keras_capsules.config.augmentation import Augmentation
from keras_capsules.config.options import Settings, with_nones

Count = Annotated[int, Field(ge=1, strict=True)]
Share = Annotated[float, Field(ge=0, lt=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]


class Recipe(Settings):
    """How to train any model: for how long, with which optimizer, and on which changed images.

    A recipe is checked when it is made, and never changes afterwards. docs/recipes.md describes
    each field.

    >>> recipe = kc.Recipe(epochs=3, learning_rate=1e-3)
    >>> recipe.epochs, recipe.batch_size
    (3, 64)
    """

    epochs: Count | None = None
    steps: Count | None = None
    image_budget: Count = 50_000
    min_epochs: Count = 5
    evaluate_every: Count | None = None
    patience: Count | None = None
    average_last: int = Field(default=0, ge=0)
    batch_size: Count = 64

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(default=3e-3, gt=0, strict=True)
    backbone_rate: float = Field(default=0.02, gt=0)
    schedule: Literal["cosine", "constant", "exponential", "drops"] = "cosine"
    warmup: Share = 0.1
    decay_rate: float = Field(default=0.96, gt=0, le=1)
    decay_steps: Count | None = None
    drops: tuple[Share, ...] = (0.5, 0.75)
    min_learning_rate: Amount = 0.0
    adam_epsilon: float = Field(default=1e-7, gt=0)
    adamw_decay: Amount = 0.0
    l2_decay: Amount = 0.0
    weight_averaging: Share = 0.0
    batch_norm_momentum: Share | None = 0.9

    label_smoothing: Share = 0.1
    length_loss: Literal["margin", "hard_margin", "spread", "softmax"] = "margin"
    margin_loss: Literal["summed", "averaged"] = "summed"
    decoder_weight: Amount = 0.0
    class_weights: Literal["equal", "balanced"] | dict[str, Amount] = "equal"

    augment: Augmentation = Augmentation()
    stored_views: int = Field(default=4, ge=0, strict=True)
    validation: Share = 0.1
    calibrate: bool = True
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    accelerate: bool = True
    model_options: dict[str, dict[str, Any]] = Field(default_factory=dict)

    def replace(self, changes: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """Make a checked copy with some fields changed.

        Args:
            changes: New values by their keys, which may be dotted, as in `"augment.flip"`.
            **more: Further changes, as keywords.

        Returns:
            The new `Recipe`.

        >>> kc.Recipe().replace({"augment.flip": True}, epochs=3).augment.flip
        True
        """
        flat = _flattened(with_nones({**(changes or {}), **more}))
        if flat.get("epochs") and flat.get("steps"):
            raise ValueError("Give `epochs` or `steps`, not both.")
        values = self.model_dump()
        if flat.get("epochs") or flat.get("steps"):
            values |= {"epochs": None, "steps": None}
        for key, value in flat.items():
            table, _, inner = key.partition(".")
            if table == "class_weights" and inner:
                weights = values[table] if isinstance(values[table], dict) else {}
                values[table] = weights | {inner: value}
            elif key == "model_options" and isinstance(value, dict):
                for model, options in value.items():
                    kept = values[key].get(model, {})
                    values[key][model] = kept | options if isinstance(options, dict) else options
            elif key == "augment" and value is None:
                values[key] = {}
            elif key in Augmentation.model_fields:
                raise ValueError(f"Unknown setting {key!r}. Did you mean 'augment.{key}'?")
            else:
                check_choice("setting", key, _KEYS)
                (values[table] if inner else values)[inner or table] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise ValueError(_explain(error)) from None

    def total_steps(self, examples: int, steps_per_epoch: int) -> int:
        """The length of a run. By default it is `image_budget` images, in at most 100 epochs.

        :meta private:
        """
        automatic = min(max(round(self.image_budget / examples), self.min_epochs), 100)
        return self.steps or (self.epochs or automatic) * steps_per_epoch


_KEYS = [*Recipe.model_fields, *(f"augment.{key}" for key in Augmentation.model_fields)]


def _flattened(changes: Mapping[str, Any]) -> dict[str, Any]:
    """A dictionary under `augment` changes only the fields that it names."""
    flat = dict(changes)
    if isinstance(flat.get("augment"), Mapping):
        flat |= {f"augment.{key}": value for key, value in flat.pop("augment").items()}
    return flat


def _explain(error: ValidationError) -> str:
    """The first fault, with the nearest valid value if there is a list of them."""
    faults = error.errors()
    fault = faults[-1] if isinstance(faults[0]["input"], dict) else faults[0]
    path = [str(part) for part in fault["loc"][: 2 if fault["loc"][0] == "augment" else 1]]
    advice = f"{fault['msg']}."
    if fault["type"] == "literal_error":
        annotation = (Augmentation if len(path) == 2 else Recipe).model_fields[path[-1]].annotation
        choices = get_args(annotation)
        advice = suggestion(fault["input"], get_args(choices[0]) or choices)
    return f"Bad value for {'.'.join(path)}: {fault['input']!r}. {advice}"
