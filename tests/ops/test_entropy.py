import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_capsules import ops
from tests import transcriptions
from tests.helpers import assert_close, assert_matches_transcription, to_numpy

CHILD, PARENT, KL = "child_entropy", "parent_entropy", "divergence"
TABLE_3 = [(CHILD, PARENT, KL), (CHILD, PARENT), (PARENT, KL), (KL,), (PARENT,)]


@pytest.fixture
def capsules(rng):
    return rng.uniform(0.1, 3, (2, 5, 4)), rng.uniform(0.1, 3, (2, 3, 6))


@pytest.mark.parametrize("moments", ["lognormal", "printed"])
@pytest.mark.parametrize("terms", TABLE_3)
def test_voting_equals_the_double_loop(capsules, terms, moments):
    assert_matches_transcription(
        lambda *xs: ops.entropy_voting(*xs, terms, moments=moments),
        lambda *xs: transcriptions.entropy_voting(*xs, terms, printed=moments == "printed"),
        *capsules,
    )


@given(st.integers(1, 30), st.integers(1, 5), st.integers(2, 9), st.floats(1e-3, 1e3))
def test_voting_equals_the_double_loop_at_any_size_and_scale(count, parents, dim, scale):
    rng = np.random.default_rng(count)
    shapes = (1, count, dim), (1, parents, 2 * dim)
    capsules = [(scale * rng.lognormal(size=shape)).astype("float32") for shape in shapes]
    expected = transcriptions.entropy_voting(*(x.astype(float) for x in capsules), TABLE_3[0])
    assert_close(ops.entropy_voting(*capsules), expected)


@pytest.mark.parametrize("terms", [(PARENT, KL), (PARENT,)])
def test_the_child_entropy_cancels_in_a_softmax_but_not_in_a_sigmoid(capsules, terms):
    with_it, without = (ops.entropy_voting(*capsules, each) for each in ((CHILD, *terms), terms))
    assert_close(keras.ops.softmax(with_it), keras.ops.softmax(without), 1e-5)
    assert np.abs(to_numpy(keras.ops.sigmoid(with_it) - keras.ops.sigmoid(without))).max() > 0.05


def test_only_the_corrected_moments_recover_a_lognormal(rng):
    sample = rng.lognormal(0.7, 0.5, 200_000).astype("float32")
    fitted = ops.lognormal_moments(sample)
    np.testing.assert_allclose([float(each) for each in fitted], [0.7, 0.25], atol=0.01)
    printed = ops.lognormal_moments(sample, moments="printed")
    assert float(printed.mu) == pytest.approx(np.log(sample.std()), abs=1e-3)
