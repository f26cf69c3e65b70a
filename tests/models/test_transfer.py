import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from tests.helpers import small_digits
from tests.models.small import small_model


@pytest.mark.parametrize("name", kc.list_models())
def test_new_classes_keep_the_stem(name):
    old = small_model(name)
    new = kc.with_new_classes(old, 7)
    assert (new.output_shape, old.output_shape) == ((None, 7), (None, 3))
    np.testing.assert_array_equal(new.get_weights()[0], old.get_weights()[0])
    assert new.weights[0] is not old.weights[0]


@pytest.mark.parametrize("pooled", [False, True])
def test_a_head_on_a_frozen_backbone_learns_about_as_well_as_a_dense_one(pooled):
    digits = small_digits(1000, 500)
    stem = [layers.Rescaling(1 / 255), layers.Conv2D(24, 5, 2, activation="relu")]
    backbone = keras.Sequential([keras.Input((14, 14, 1)), *stem, *[layers.Flatten()] * pooled])
    backbone.trainable, before = False, backbone.get_weights()
    head = [layers.Flatten(), layers.BatchNormalization(momentum=0.9), layers.Dense(10, "softmax")]
    accuracies = []
    for model in (
        kc.create_model("entropy_compact", (14, 14, 1), 10, backbone=backbone),
        keras.Sequential([backbone, *head]),
    ):
        model.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
        model.fit(digits["x_train"], digits["y_train"], epochs=8, verbose=0)
        accuracies.append(np.mean(np.argmax(model(digits["x_test"]), 1) == digits["y_test"]))
    assert accuracies[0] > accuracies[1] - 0.05 > 0.7
    np.testing.assert_array_equal(backbone.get_weights()[0], before[0])
