"""Imports Keras without Matplotlib, which Keras would load at once for its own galleries."""

import importlib
import sys
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands for a module, and imports it when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name in ("__file__", "__path__"):  # which imports and `inspect` only look for
            raise AttributeError(name)
        _withdraw()
        return getattr(importlib.import_module(self.__name__), name)


_MATPLOTLIB = _Deferred("matplotlib")
_PARTS = {part: _Deferred(f"matplotlib.{part}") for part in ("pyplot", "patches")}
vars(_MATPLOTLIB).update(_PARTS)
_STAND_INS = {each.__name__: each for each in (_MATPLOTLIB, *_PARTS.values())}


def _withdraw() -> None:
    for name, each in _STAND_INS.items():
        if sys.modules.get(name) is each:
            del sys.modules[name]


if "matplotlib" not in sys.modules:
    sys.modules.update(_STAND_INS)
    try:
        importlib.import_module("keras")
    finally:
        _withdraw()
