import numpy as np
import pytest

import keras_capsules as kc


def test_a_worked_report():
    labels, predictions = np.c_[[0, 0, 0, 0, 1, 1]], np.c_[[0, 0, 0, 1, 1, 0]]
    report = kc.Report(["a", "b", "c"], labels, predictions)
    np.testing.assert_allclose(report.recall, [3 / 4, 1 / 2, np.nan])
    np.testing.assert_allclose(report.precision, [3 / 4, 1 / 2, np.nan])
    figures = report.error, report.balanced_accuracy, report.majority_baseline
    assert figures == pytest.approx((2 / 6, 5 / 8, 4 / 6))
    assert report.confusion([0, 1]).tolist() == [[3, 1], [1, 1]]


def test_a_pair_with_one_digit_wrong_is_wrong():
    report = kc.Report("abc", np.array([[0, 1], [0, 1]]), np.array([[0, 1], [1, 2]]))
    assert report.error == 0.5
    assert report.confusion([0, 1, 2]).tolist() == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]
