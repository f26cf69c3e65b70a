"""The one check that every layer passes, on every backend."""

import json

import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.hardware import exact_float32, gpu_names
from tests.helpers import assert_close, gradients, to_numpy
from tests.layers.cases import CASES, as_model, call, make, random_inputs

every_layer = pytest.mark.parametrize("case", CASES)


def test_no_layer_is_left_out():
    assert {case.split()[0] for case in CASES} == set(kc.layers.__all__)


@every_layer
def test_shared_check(case, tmp_path):
    layer, inputs = make(case), random_inputs(case, 3)
    model = as_model(case, layer)
    expected = call(layer, inputs)
    assert model.output_shape == (None, *expected.shape[1:])
    assert bool(layer.losses) == ("kernel_regularizer" in CASES[case][0])
    assert_close(call(layer, [x[:1] for x in inputs]), expected[:1], 1e-5)

    config = json.dumps(keras.saving.serialize_keras_object(layer))
    copy = keras.saving.deserialize_keras_object(json.loads(config))
    copy.set_weights(layer.get_weights())
    assert_close(call(copy, inputs), expected, 1e-6)

    for xla in (False, True):
        model.compile(jit_compile=xla)
        assert model.jit_compile == xla
        assert_close(call(lambda x: model.predict(x, batch_size=2, verbose=0), inputs), expected)

    model.save(tmp_path / "model.keras")
    assert_close(call(keras.saving.load_model(tmp_path / "model.keras"), inputs), expected, 1e-6)

    for policy in ("mixed_bfloat16", "mixed_float16"):
        narrow = make(case, dtype=policy)
        symbolic = as_model(case, narrow).output
        narrow.set_weights(layer.get_weights())
        outputs = call(narrow, inputs)
        assert keras.backend.standardize_dtype(outputs.dtype) == symbolic.dtype
        assert_close(outputs, expected, 0.05)


@every_layer
@pytest.mark.parametrize("policy_name", ["float32", "mixed_bfloat16"])
def test_extreme_capsules_give_finite_values_and_gradients(case, policy_name):
    layer = make(case, dtype=policy_name)
    as_model(case, layer)
    rows = [
        np.stack([0 * x[0], 0 * x[0] + 1, 1e-20 * x[0], 1e4 * x[0]]) for x in random_inputs(case, 1)
    ]
    rows = [keras.ops.cast(x, layer.compute_dtype) for x in rows]
    assert np.isfinite(to_numpy(call(layer, rows))).all()
    for gradient in gradients(lambda *xs: keras.ops.sin(call(layer, xs)), *rows):
        assert np.isfinite(gradient).all()


@every_layer
def test_an_empty_batch_gives_an_empty_output(case):
    layer = make(case)
    shape = as_model(case, layer).output_shape
    assert tuple(call(layer, random_inputs(case, 0)).shape) == (0, *shape[1:])


@pytest.mark.gpu
@pytest.mark.skipif(not gpu_names(), reason="needs a GPU")
@every_layer
def test_gpu_equals_cpu(case):
    results, weights = [], None
    for device in ("cpu:0", "gpu:0"):
        with keras.device(device), exact_float32():
            layer, inputs = make(case), random_inputs(case, 5)
            call(layer, inputs)
            weights = weights or layer.get_weights()
            layer.set_weights(weights)
            slopes = gradients(lambda *xs, f=layer: keras.ops.sin(call(f, xs)), *inputs)
            results.append([call(layer, inputs), *slopes])
    for on_cpu, on_gpu in zip(*results, strict=True):
        assert_close(on_gpu, on_cpu, 1e-4)
