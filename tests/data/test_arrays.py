import numpy as np
import pytest

import keras_capsules as kc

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


def test_the_validation_share_is_seeded_and_stratified():
    split = kc.Split(np.arange(100).reshape(-1, 1, 1, 1), np.repeat([0, 1, 2], [80, 17, 3]), True)
    rest, held = split.hold_out(0.1, seed=1)
    assert np.bincount(held.labels).tolist() == [8, 2, 1]
    assert sorted([*rest.images.ravel(), *held.images.ravel()]) == list(range(100))
    assert split.hold_out(0.1, 1)[1].checksum() == held.checksum()
    assert split.hold_out(0.1, 2)[1].checksum() != held.checksum()
    assert split.hold_out(0) == (split, None)
