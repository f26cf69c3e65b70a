import numpy as np
import pytest

from keras_capsules import ops
from tests import transcriptions
from tests.helpers import assert_close, assert_matches_transcription


def literal(children, kernel, bias, iterations, leaky):
    per_child = np.broadcast_to(kernel.T, (children.shape[1], *kernel.shape[2::-1]))
    matrices = per_child.transpose(0, 2, 1, 3)
    rows = [transcriptions.dynamic_routing(u, matrices, bias, iterations, leaky) for u in children]
    return [np.array(each) for each in zip(*rows, strict=True)]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("iterations", "leaky"), [(1, False), (3, False), (1, True), (4, True)])
def test_dynamic_routing_equals_the_loop(iterations, leaky, shared, rng):
    shapes = (2, 7, 2), (2, 3, 4) if shared else (2, 3, 4, 7), (3, 4)
    arrays = [rng.normal(0, 0.8, shape).astype("float32") for shape in shapes]
    assert_matches_transcription(
        lambda *xs: ops.dynamic_routing(*xs, iterations, leaky).parents,
        lambda *xs: literal(*xs, iterations, leaky)[0],
        *arrays,
    )
    _, couplings, votes = literal(*arrays, iterations, leaky)
    assert_close(ops.dynamic_routing(*arrays, iterations, leaky).couplings, couplings)
    assert_close(ops.votes(*arrays[:2]), votes)


def test_self_attention_routing_equals_the_loop(rng):
    assert_matches_transcription(
        lambda *xs: ops.self_attention_routing(*xs).parents,
        lambda u, *weights: np.array(
            [transcriptions.self_attention_routing(x, *weights) for x in u]
        ),
        *(rng.normal(0, 0.6, shape) for shape in ((2, 4, 2), (3, 4, 2, 5), (3, 4, 1))),
    )


def test_homogeneous_capsules_equal_the_loop(rng):
    def loop(u, w):
        return np.array([[sum(w[:, i, j] * x[i] for i in range(4)) for j in range(3)] for x in u])

    arrays = rng.normal(size=(2, 4, 5)), rng.normal(size=(5, 4, 3))
    assert_matches_transcription(ops.homogeneous_capsules, loop, *arrays)
