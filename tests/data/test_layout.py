import pytest

import keras_capsules as kc
from tests.helpers import write_folders


@pytest.mark.parametrize(("train", "test"), [("PetsTrain", "PetsTest"), ("trn", "tst")])
def test_a_test_split_may_lack_a_class(train, test, tmp_path):
    write_folders(tmp_path / train)
    write_folders(tmp_path / test, ["dog"], count=2)
    assert kc.load_data(tmp_path).test.labels.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [("a/images", "b/images", ["cat", "dog"]), ("a", "b", ["Cat", "Dog"]), ("a", "b", ["cat"])],
)
def test_splits_of_unknown_names_never_become_classes(first, second, names, tmp_path):
    write_folders(tmp_path / first)
    write_folders(tmp_path / second, names)
    with pytest.raises(ValueError, match="unclear which are the classes"):
        kc.load_data(tmp_path)


def test_a_class_may_keep_its_images_one_folder_down(tmp_path):
    write_folders(tmp_path, ["cat/images", "dog/images"])
    assert kc.load_data(tmp_path).class_names == ["cat", "dog"]


def test_a_test_split_in_one_folder_that_is_no_class_is_unlabelled(tmp_path):
    write_folders(tmp_path / "train")
    write_folders(tmp_path / "test", ["unknown"])
    with pytest.warns(UserWarning, match="no class folders"):
        assert kc.load_data(tmp_path).test is None


@pytest.mark.parametrize("place", ["train", "photos", "unzipped/train", "train/train"])
def test_a_stray_file_beside_class_folders_is_named(place, tmp_path):
    (write_folders(tmp_path / place) / "stray.png").touch()
    with pytest.raises(ValueError, match=r"stray\.png is in no class folder"):
        kc.load_data(tmp_path)
