import keras
import numpy as np
import pytest

import keras_capsules as kc

LENGTHS = np.float32([[0.8, 0.3, 0.05], [0.2, 0.6, 0.7]])


@pytest.mark.parametrize("labels", [[0, 1], [[0], [1]], [[1, 0, 0], [0, 1, 0]]])
def test_one_label_in_any_form(labels):
    rows = 0.1**2 + 0.5 * 0.2**2, 0.5 * 0.1**2 + 0.3**2 + 0.5 * 0.6**2
    assert float(kc.MarginLoss()(np.array(labels), LENGTHS)) == pytest.approx(np.mean(rows))
    assert float(kc.TopKMatchAccuracy()(np.array(labels), LENGTHS)) == 0.5


def test_two_labels_must_both_be_right():
    labels = np.array([[1, 0, 1], [0, 1, 1]])
    rows = 0.1**2 + 0.5 * 0.2**2 + 0.85**2, 0.5 * 0.1**2 + 0.3**2 + 0.2**2
    assert float(kc.MarginLoss(scale=0.5)(labels, LENGTHS)) == pytest.approx(np.mean(rows) / 2)
    assert float(kc.TopKMatchAccuracy()(labels, LENGTHS)) == 0.5


def test_a_single_column_is_a_class_number_or_with_one_capsule_its_presence():
    column = np.array([[0], [1]])
    two = np.mean([0.1**2 + 0.5 * 0.2**2, 0.5 * 0.1**2 + 0.3**2])
    assert float(kc.MarginLoss()(column, LENGTHS[:, :2])) == pytest.approx(two)
    assert float(kc.MarginLoss()(column, LENGTHS[:, :1])) == pytest.approx(0.75 * 0.7**2)
    with pytest.raises(ValueError, match="BinaryAccuracy"):
        kc.TopKMatchAccuracy()(column, LENGTHS[:, :1])


def test_bad_labels_do_not_pass_unseen():
    with pytest.raises(ValueError, match=r"one-hot or multi-hot rows, \(batch, 3\)"):
        kc.MarginLoss()(np.ones((2, 2)), LENGTHS)
    assert np.isnan(float(kc.MarginLoss()(np.array([1, 3]), LENGTHS)))


def test_a_tie_is_not_a_match():
    assert float(kc.TopKMatchAccuracy()(np.array([0]), np.ones((1, 3)))) == 0


@pytest.mark.parametrize("original", [kc.MarginLoss(0.8, 0.2, 1.0, 0.1), kc.TopKMatchAccuracy("a")])
def test_config_round_trip(original):
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(original))
    assert float(copy(np.array([0, 1]), LENGTHS)) == float(original(np.array([0, 1]), LENGTHS))
