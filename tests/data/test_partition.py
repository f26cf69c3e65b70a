import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import keras_capsules as kc
from keras_capsules.data.manifest import Manifest
from keras_capsules.data.partition import with_validation


def listed(values, labels):
    return Manifest.of({"train": kc.Split(np.reshape(values, (-1, 1, 1, 1)), labels)})


def test_the_validation_share_is_seeded_and_stratified():
    manifest = listed(range(100), np.repeat([0, 1, 2], [80, 17, 3]))
    first, again, other = (with_validation(manifest, 0.1, seed) for seed in (1, 1, 2))
    assert np.bincount(first.part("validation").targets.astype(int)).tolist() == [8, 2, 1]
    assert first.splits.tolist() == again.splits.tolist() != other.splits.tolist()
    assert "validation" not in with_validation(manifest, 0, 1).splits


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 1)), min_size=1), st.integers(0, 99))
def test_copies_stay_on_one_side_and_disputed_images_are_not_drawn(rows, seed):
    values, labels = np.array(rows).T
    drawn = with_validation(listed(values, labels), 0.4, seed).splits == "validation"
    assert not set(values[drawn]) & set(values[~drawn])
    assert all(len(set(labels[values == value])) == 1 for value in values[drawn])
    assert set(labels[~drawn]) == set(labels)


def test_an_image_has_one_hash_in_any_dtype(rng):
    x = rng.uniform(0, 255, (3, 5, 5, 1))
    forms = (x, x.astype("float32"), x.round().astype("uint8"), x.round().astype(int))
    hashes = [Manifest.of({"train": kc.Split(each, [0, 0, 0])}).hashes for each in forms]
    assert len(np.unique(hashes)) == 3
    assert len(np.unique(Manifest.of({"train": kc.Split(x / 600, [0, 0, 0])}).hashes)) == 3


def test_a_lossless_copy_of_a_large_jpeg_is_found_under_any_size_and_framing(tmp_path, rng):
    for name in "ab":
        for folder in "jpeg", "png":
            (tmp_path / folder / name).mkdir(parents=True)
        jpeg = tmp_path / "jpeg" / name / "0.jpg"
        Image.fromarray(rng.integers(0, 256, (80, 120, 3), "uint8")).save(jpeg)
        Image.open(jpeg).save(tmp_path / "png" / name / "0.png")
    jpegs = Manifest.of(kc.load_data(tmp_path / "jpeg", image_size=8).splits)
    pngs = Manifest.of(kc.load_data(tmp_path / "png", image_size=9, framing="pad").splits)
    assert pngs.among(jpegs[:1]).tolist() == [True, False]
    twins = Manifest.joined(jpegs, pngs).twins()
    assert twins[0] == twins[2] != twins[1] == twins[3]
