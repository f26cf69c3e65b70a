"""What the tests and the docstrings' examples share."""

import keras
import numpy as np
import pytest

import keras_capsules as kc


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True)
def as_the_reference_says(request):
    """An example has three imports, and an empty folder to write in."""
    if isinstance(request.node, pytest.DoctestItem):
        request.node.dtest.globs.update(keras=keras, np=np, kc=kc)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
