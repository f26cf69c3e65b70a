"""The `KEY=VALUE` settings of `train`, sorted by what they change."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from keras_capsules._checks import check_choice


class Changes(NamedTuple):
    """The model's and the data's keys are without their `model.` and `data.`."""

    recipe: dict[str, Any]
    model: dict[str, Any]
    data: dict[str, Any]

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """
        >>> Changes.of({"augment.flip": True, "model.width": 64})
        Changes(recipe={'augment.flip': True}, model={'width': 64}, data={})
        """
        changes = cls({}, {}, {})
        for key, value in settings.items():
            if key.startswith("model."):
                changes.model[key.removeprefix("model.")] = value
            elif key.startswith("data."):
                changes.data[key.removeprefix("data.")] = value
            else:
                changes.recipe[key] = value
        return changes


def typed(section: str, options: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """The options as values of their types. An unknown key or a bad value is refused."""
    checked = {}
    for key, value in options.items():
        check_choice(f"{section} option", key, types)
        adapter = TypeAdapter(types[key], config=ConfigDict(arbitrary_types_allowed=True))
        if isinstance(value, str) and types[key] == Sequence[str]:
            value = [value]
        try:
            checked[key] = adapter.validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise ValueError(f"Bad value for {section}.{key}: {value!r}. {fault}.") from None
    return checked
