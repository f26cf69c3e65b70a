import pytest

import keras_capsules as kc
from tests.helpers import write_folders


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("data") / "photos", count=20, size=(30, 60))


@pytest.fixture(scope="session")
def photo_run(photos, tmp_path_factory):
    """A default run on the tiny stand-in for DINOv2."""
    out = tmp_path_factory.mktemp("runs") / "run"
    return kc.train(photos, out=out, settings={"steps": 40}, verbose=False)
