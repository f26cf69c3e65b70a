import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.accuracy.digits import photographed, with_framing


def test_mnists_own_digits_and_blank_paper_stay_as_they_are():
    for digit in kc.load_data().test.images[:200]:
        decoded = kc.decode_image(Image.fromarray(digit[..., 0]), (28, 28, 1), "ink")
        np.testing.assert_array_equal(decoded, digit)
    assert not kc.decode_image(Image.new("RGB", (90, 50), "grey"), (28, 28, 1), "ink").any()


def test_the_mnist_model_reads_small_digits_anywhere_on_grey_paper(rng):
    run, digits = with_framing(kc.load_run("entropy_capsnet_mnist"), "ink"), kc.load_data().test
    found = run.predict([photographed(each, rng) for each in digits.images[:20]])
    assert np.mean(found.scores.argmax(axis=1) == digits.labels[:20]) >= 0.95
