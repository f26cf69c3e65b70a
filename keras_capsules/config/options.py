"""Checking `KEY=VALUE` settings, whether they come from Python, a file or the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from keras_capsules._checks import check_choice


class Settings(BaseModel):
    """Plain, unchangeable data that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def with_nones(value: Any) -> Any:
    """Read the word "none" as `None`, at any depth. TOML has no other way to say it.

    >>> with_nones({"augment": "None", "epochs": 3})
    {'augment': None, 'epochs': 3}
    """
    if isinstance(value, Mapping):
        return {key: with_nones(each) for key, each in value.items()}
    return None if isinstance(value, str) and value.lower() == "none" else value


def typed(owner: str, options: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """The options as values of their types. An unknown key or a bad value is refused.

    Args:
        owner: What the options are for, `"model"` or `"data"`.
        options: Values by their keys.
        types: The annotation of each key that is allowed.
    """
    checked = {}
    for key, value in options.items():
        check_choice(f"{owner} option", key, types)
        adapter = TypeAdapter(types[key], config=ConfigDict(arbitrary_types_allowed=True))
        if isinstance(value, str) and types[key] == Sequence[str]:
            value = [value]
        elif isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        try:
            checked[key] = adapter.validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise ValueError(f"Bad value for {owner}.{key}: {value!r}. {fault}.") from None
    return checked
