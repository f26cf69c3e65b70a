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


def new_router(routing: str | Router | dict[str, Any]) -> Router:
    """A router without weights yet, from its name or like the one that is given."""
    if isinstance(routing, dict):
        routing = keras.saving.deserialize_keras_object(routing)
    if isinstance(routing, Router):
        return type(routing).from_config(routing.get_config())
    check_choice("routing", routing, ROUTERS)
    return ROUTERS[str(routing)](name="router")


__all__ = [
    "DynamicRouter",
    "EMRouter",
    "RandomRouter",
    "Router",
    "SelfRouter",
    "UniformRouter",
    "VariationalRouter",
]
