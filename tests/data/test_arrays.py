import numpy as np
import pytest

import keras_capsules as kc
from tests.helpers import write_folders

X = np.random.default_rng(0).integers(0, 256, (6, 5, 5, 1)).astype("uint8")
Y = np.array([0, 1, 2, 2, 1, 0])


@pytest.mark.parametrize("x", [X, X.astype(float), X / 255, X.astype("f4") / 255, X[..., 0]])
def test_any_pixel_convention_gives_the_same_images(x):
    images = kc.from_arrays(x, Y).train.images
    assert images.dtype == "uint8"
    np.testing.assert_array_equal(images, X)


@pytest.mark.parametrize(
    ("y", "names"),
    [
        (Y, ["0", "1", "2"]),
        (Y[:, None].astype(float), ["0", "1", "2"]),
        (np.eye(3)[Y], ["0", "1", "2"]),
        (Y + 1, ["1", "2", "3"]),
        (Y + 9, ["9", "10", "11"]),
        (np.array(["ant", "bee", "été"])[Y], ["ant", "bee", "été"]),
        (np.array([b"ant", b"bee", b"cow"])[Y], ["ant", "bee", "cow"]),
    ],
)
def test_any_label_convention_gives_the_same_classes(y, names):
    data = kc.from_arrays(X, y, X[1:3], y[1:3])
    assert data.class_names == names
    assert (data.train.labels.tolist(), data.test.labels.tolist()) == (Y.tolist(), [1, 2])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": X - 128.0}, "from 0 to 255"),
        ({"x_train": X * np.nan}, "from 0 to 255"),
        ({"x_train": X.reshape(6, -1)}, "count, height, width"),
        ({"x_train": X.transpose(0, 3, 1, 2)}, "channels, last"),
        ({"y_train": Y[:5]}, "6 images, but y_train has 5"),
        ({"y_train": Y / 2}, "not fractions"),
        ({"y_train": np.ones((6, 3))}, "one-hot"),
        ({"y_train": Y * 0}, "one class"),
        ({"x_test": X}, "y_test is missing"),
        ({"x_test": X / 255, "y_test": Y}, "both from 0 to 255"),
        ({"x_test": X[:, :4, :4], "y_test": Y}, "x_train's are"),
        ({"x_test": X, "y_test": Y + 1}, "class '3'"),
        ({"x_train": np.ones((10_001, 5, 5)), "y_train": np.arange(10_001)}, "limit is 10,000"),
    ],
)
def test_bad_arrays_are_named(arrays, message, tmp_path):
    np.savez(tmp_path / "data.npz", **{"x_train": X, "y_train": Y} | arrays)
    with pytest.raises(ValueError, match=message):
        kc.load_data(tmp_path / "data.npz")


def test_a_pickle_in_an_npz_is_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    np.savez(tmp_path / "data.npz", x_train=X, y_train=np.array([Marker()] * 6))
    with pytest.raises(ValueError, match="plain arrays"):
        kc.load_data(tmp_path / "data.npz")
    assert not (tmp_path / "ran").exists()


def test_labels_that_are_missing_are_named():
    for missing in (None, np.nan, ""):
        for dtype in (object, None, str, bytes):
            labels = np.array(["cat", "dog", "cat", "dog", missing, "cat"], dtype)
            with pytest.raises(ValueError, match=r"y_train.*Row 4"):
                kc.from_arrays(X, labels)
    with pytest.raises(ValueError, match="Row 4 has None"):
        kc.from_arrays(X, np.ma.masked_equal([0, 1, 0, 1, 9, 0], 9))


def test_a_class_may_be_called_none(tmp_path):
    names = ["None", "cat"]
    assert kc.from_arrays(X, names * 3).class_names == names
    assert kc.load_data(write_folders(tmp_path, names)).class_names == names
    (tmp_path / "a.csv").write_text("path,label\nNone/0.png,None\ncat/0.png,cat")
    assert kc.load_data(tmp_path / "a.csv").class_names == names


@pytest.mark.parametrize("word", ["val", "valid", "Validation"])
def test_every_array_of_a_file_is_used_or_named(word, tmp_path):
    arrays = {"x_train": X, "y_train": Y, f"x_{word}": X[:2], f"y_{word}": Y[:2], "groups": Y}
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.warns(UserWarning, match=r"Not used from data\.npz: groups"):
        assert len(kc.load_data(tmp_path / "data.npz").validation) == 2
    np.savez(tmp_path / "data.npz", **arrays, x_dev=X)
    with pytest.raises(ValueError, match="two names for one array"):
        kc.load_data(tmp_path / "data.npz")


@pytest.mark.parametrize("shape", [(8, 3, 20, 20), (4, 6, 20, 20), (4, 6, 20, 24), (4, 13, 20, 20)])
def test_channels_first_is_refused_wherever_arrays_come_in(shape):
    for make in (kc.Split, kc.from_arrays):
        with pytest.raises(ValueError, match="channels, last"):
            make(np.full(shape, 9), np.arange(shape[0]) % 2)
    assert kc.Split(np.full(shape, 9).transpose(0, 2, 3, 1), np.zeros(shape[0]))


def test_hand_built_data_is_checked():
    with pytest.raises(ValueError, match="one label for each of its 6"):
        kc.Split(X, Y[:5])
    with pytest.raises(ValueError, match=r"from 0 to 1, .* Row 2 has 2"):
        kc.Data(kc.Split(X, Y), None, ["a", "b"])


def test_a_stray_value_does_not_change_the_scale_of_training_images():
    x = X / 255
    x[0, 0, 0] = 2.1
    np.testing.assert_allclose(kc.from_arrays(x, Y).train.images[1:], X[1:], atol=1e-3)
