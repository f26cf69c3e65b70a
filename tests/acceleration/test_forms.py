import keras
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from keras_capsules.acceleration.fourier import fourier_conv
from keras_capsules.acceleration.patches import patch_conv
from tests.helpers import assert_close, gradients


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(pairs(1, 9), pairs(0, 9), pairs(1, 2), pairs(1, 5), st.sampled_from(["valid", "same"]))
@example((9, 9), (11, 11), (2, 2), (4, 3), "valid")
@example((9, 9), (15, 15), (2, 2), (4, 3), "same")
@example((7, 7), (75, 75), (2, 2), (2, 2), "valid")
@example((7, 4), (6, 9), (3, 3), (2, 2), "same")
@example((7, 5), (-4, -2), (1, 1), (2, 2), "same")
def test_each_form_equals_the_stock_convolution(kernel, spare, strides, channels, padding):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (2, *np.add(kernel, spare), channels[0])).astype("float32")
    w = rng.normal(size=(*kernel, *channels)).astype("float32")
    mix = rng.normal(size=keras.ops.conv(x, w, strides, padding).shape).astype("float32")
    results = [
        [
            conv(x, w, strides, padding),
            *gradients(lambda *a, f=conv: f(*a, strides, padding) * mix, x, w),
        ]
        for conv in (fourier_conv, patch_conv, keras.ops.conv)
    ]
    for fourier, patches, stock in zip(*results, strict=True):
        assert_close(fourier, stock, 1e-4)
        assert_close(patches, stock, 1e-4)
