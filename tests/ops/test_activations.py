import numpy as np
import pytest

from keras_capsules import ops
from tests import transcriptions
from tests.helpers import assert_matches_transcription


@pytest.mark.parametrize("spread", [0.1, 1, 6])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("squash", {}),
        ("exponential_squash", {}),
        ("ci_squash", {"bar": 6.5, "power": 3}),
        ("ci_squash", {"bar": 1.5, "power": 2}),
        *(("power_activation", {"n": n}) for n in (3, 6, 9)),
    ],
)
def test_activation_equals_its_equation(name, options, spread, rng):
    assert_matches_transcription(
        lambda x: getattr(ops, name)(x, **options),
        lambda x: np.apply_along_axis(getattr(transcriptions, name), -1, x, **options),
        rng.normal(0, spread, (2, 3, 4)),
    )
