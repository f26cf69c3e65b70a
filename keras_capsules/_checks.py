"""Argument checks whose errors give the rule and the value received."""

import difflib
import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

from keras_capsules._types import Shape


def check_counts(**values: Any) -> None:
    """Require each named value to be an integer of at least 1."""
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"`{name}` must be a positive integer. Received: {value!r}")


def check_positive(**values: Any) -> None:
    """Require each named value to be a finite number above 0."""
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise ValueError(f"`{name}` must be a positive number. Received: {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require `value` to be among `choices`, and suggest the nearest one if it is not."""
    if value not in list(choices):
        raise ValueError(f"Unknown {name} {value!r}. {suggestion(value, choices)}")


def suggestion(value: Any, choices: Collection[Any]) -> str:
    """A sentence that gives the choice nearest to `value`, or else all of them."""
    names = [str(choice) for choice in choices]
    if nearest := difflib.get_close_matches(str(value), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def check_capsules(owner: str, shape: Shape, known_count: bool = False) -> None:
    """Require the shape of a capsule tensor, `(batch, capsules, dim)`."""
    if len(shape) != 3 or not isinstance(shape[2], int):
        raise ValueError(f"{owner} takes a (batch, capsules, dim) tensor. Received shape: {shape}")
    if known_count and shape[1] is None:
        raise ValueError(
            f"{owner} has weights for each capsule, so their number must be known. "
            f"Received shape: {shape}"
        )


def check_built_for(owner: str, shapes: Sequence[Shape], inputs: Sequence[Any]) -> None:
    """Require tensors of the shapes that a layer was built for, apart from their batch."""
    if (given := [tuple(each.shape[1:]) for each in inputs]) != list(shapes):
        raise ValueError(f"{owner} was built for the shapes {shapes}. Received: {given}")


def check_images_fit(takes: Shape, given: Shape) -> None:
    """Require images of the shape that a model takes, in which `None` is any size."""
    if len(takes) != 3 or any(a not in (None, b) for a, b in zip(takes, given, strict=True)):
        raise ValueError(f"The model takes images of shape {tuple(takes)}, not {given}.")


def per_axis(name: str, value: int | Collection[int], rank: int) -> tuple[int, ...]:
    """Expand a kernel size or stride to one positive integer for each of `rank` axes."""
    values = tuple(value) if isinstance(value, Collection) else (value,) * rank
    if len(values) != rank:
        raise ValueError(f"`{name}` must be one integer or {rank} of them. Received: {value!r}")
    for each in values:
        check_counts(**{name: each})
    return values
