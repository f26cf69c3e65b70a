"""The ways in which `ConvCapsule` and `ClassCapsule` turn votes into parents."""

from typing import Any

import keras

from keras_capsules._checks import check_choice
from keras_capsules.layers.routers.agreement import DynamicRouter, RandomRouter, UniformRouter
from keras_capsules.layers.routers.base import Router
from keras_capsules.layers.routers.gaussian import EMRouter, VariationalRouter
from keras_capsules.layers.routers.self_routing import SelfRouter

ROUTERS: dict[str, type[Router]] = {
    "em": EMRouter,
    "variational": VariationalRouter,
    "self": SelfRouter,
    "dynamic": DynamicRouter,
    "uniform": UniformRouter,
    "random": RandomRouter,
}


def new_router(routing: str | Router | dict[str, Any], **settings: Any) -> Router:
    """A router without weights yet: a copy, or by name with those settings that it has."""
    if isinstance(routing, dict):
        routing = keras.saving.deserialize_keras_object(routing)
    if isinstance(routing, Router):
        return _copy(routing)
    check_choice("routing", routing, ROUTERS)
    kind = ROUTERS[str(routing)]
    known = kind(name="router").get_config()
    return kind.from_config(known | {key: settings[key] for key in settings.keys() & known.keys()})


def _copy(router: Router) -> Router:
    """Through its config, as saving makes one. A setting that this would lose is refused."""
    copy, ours = type(router).from_config(router.get_config()), vars(keras.Layer(name="any"))
    for key, value in vars(router).items():
        plain = isinstance(value, int | float | str | tuple | list) and not key.startswith("_")
        if plain and key not in ours and vars(copy).get(key, value) != value:
            raise ValueError(f"{type(router).__name__}.get_config must return its {key!r}.")
    return copy


__all__ = [
    "DynamicRouter",
    "EMRouter",
    "RandomRouter",
    "Router",
    "SelfRouter",
    "UniformRouter",
    "VariationalRouter",
]
