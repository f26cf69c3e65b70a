import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_capsules as kc
from tests.helpers import assert_close, to_numpy

pair = st.tuples(st.integers(1, 4), st.integers(1, 4))


def randomise(layer, rng):
    layer.set_weights([rng.normal(size=each.shape) for each in layer.weights])


@given(pair, pair, st.integers(1, 4))
def test_children_equal_keras_depthwise_convolution(kernel, spare, stride):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, *np.add(kernel, spare) - 1, 3)).astype("float32")
    ours = kc.DepthwiseCapsule(4, kernel, stride)
    stock = keras.layers.DepthwiseConv2D(kernel, stride, depth_multiplier=4, activation="softplus")
    ours(x), stock(x)
    randomise(ours, rng)
    stock.set_weights(ours.get_weights())
    assert_close(ours(x), to_numpy(stock(x)).reshape(2, -1, 4))


def test_a_child_sees_one_feature_map(rng):
    layer, x = kc.DepthwiseCapsule(4, 2, 2), rng.normal(size=(1, 2, 2, 3)).astype("float32")
    changed = to_numpy(layer(x + np.float32([0, 1, 0]))) != to_numpy(layer(x))
    assert changed[0].tolist() == [[False] * 4, [True] * 4, [False] * 4]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("taps", "stride"), [(5, 2), (4, 2), (3, 1), (5, 3)])
def test_parents_equal_keras_transposed_convolution(taps, stride, center, rng):
    children = rng.uniform(0, 2, (2, 7, 8)).astype("float32")
    volume = children.transpose(0, 2, 1).reshape(2, 8, 1, 1, 7) - np.float32(center * np.log(2))
    ours = kc.TransposeConv3DParent(3, taps, stride, center)
    stock = keras.layers.Conv3DTranspose(
        3, (taps, 1, 1), (stride, 1, 1), "same", activation="softplus"
    )
    ours(children), stock(volume)
    randomise(ours, rng)
    stock.set_weights(ours.get_weights())
    assert_close(ours(children), to_numpy(stock(volume)).reshape(2, -1, 3).transpose(0, 2, 1))


def test_voting_does_not_round_its_inputs_under_a_mixed_policy(rng):
    capsules = [rng.uniform(1, 1.01, (2, 5, 8)).astype("float32") for _ in range(2)]
    narrow = kc.EntropyVoting(activation=None, dtype="mixed_bfloat16")(capsules)
    assert_close(narrow, kc.EntropyVoting(activation=None)(capsules), 0)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: kc.EntropyVoting(terms=["divergance"]), "Did you mean 'divergence'"),
        (lambda: kc.EntropyVoting(terms=["child_entropy"]), "same score"),
        (lambda: kc.EntropyVoting(terms="divergence"), "list of names"),
        (lambda: kc.EntropyVoting(epsilon=0), "positive number"),
        (lambda: kc.EntropyVoting()(keras.Input((4, 8))), r"\[children, parents\]"),
        (lambda: kc.DepthwiseCapsule(strides=0), "positive integer"),
        (lambda: kc.DepthwiseCapsule()(keras.Input((3, 3, 8))), "as large as the kernel"),
        (lambda: kc.TransposeConv3DParent(3)(keras.Input((None, 8))), "must be known"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
