"""The `keras-capsules` command."""

from keras_capsules.cli.main import main

__all__ = ["main"]
