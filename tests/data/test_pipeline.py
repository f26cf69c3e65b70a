import keras
import numpy as np
import pytest

import keras_capsules as kc
from keras_capsules.data import transforms
from keras_capsules.data.pipeline import Pipeline

NUMBERED = np.arange(11, dtype="uint8").reshape(-1, 1, 1, 1) * np.ones((1, 4, 4, 1), "uint8")


def labels_of(dataset):
    return [int(label) for _, labels in dataset for label in labels]


def first_images(split, augment, seed=0):
    return next(iter(kc.make_dataset(split, 64, augment, seed)))[0].numpy()


@pytest.fixture(scope="module")
def digits():
    return kc.load_data().test.subset(slice(64))


def test_training_order_changes_each_epoch_and_repeats_with_the_seed():
    split = kc.Split(NUMBERED, np.arange(11), training=True)
    dataset, again, other = (kc.make_dataset(split, 4, seed=seed) for seed in (0, 0, 1))
    first, second = labels_of(dataset), labels_of(dataset)
    assert len(dataset) == 3
    assert sorted(first) == sorted(second) == list(range(11))
    assert [labels_of(again), labels_of(again)] == [first, second]
    assert second != first != labels_of(other)
    assert all((images[:, 0, 0, 0] == labels.numpy()).numpy().all() for images, labels in dataset)


def test_other_splits_keep_their_order():
    assert labels_of(kc.make_dataset(kc.Split(NUMBERED, np.arange(11)), 4)) == list(range(11))


def test_a_step_does_not_depend_on_where_the_stream_started():
    pipeline = Pipeline(kc.Split(NUMBERED, np.arange(11), True), 4, kc.PAPER_AUGMENTATION)
    whole, late = (
        [keras.tree.map_structure(np.asarray, each) for each in pipeline.steps(start, 7)]
        for start in (0, 4)
    )
    np.testing.assert_equal(whole[4:], late)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"degrees": 90.0}, lambda x: np.rot90(x, -1, (1, 2))),
        (
            {"right": 2.0, "down": -1.0},
            lambda x: np.pad(x, [(0, 0), (0, 1), (2, 0), (0, 0)])[:, 1:, :5],
        ),
    ],
)
def test_affine_moves_pixels_exactly(change, expected, rng):
    x = rng.uniform(0, 1, (2, 5, 5, 1)).astype("float32")
    np.testing.assert_allclose(
        transforms.affine(keras.ops.array(x), **change), expected(x), atol=1e-5
    )


def test_affine_scales_and_shears_about_the_centre():
    x = np.zeros((1, 21, 21, 1), "float32")
    x[0, 14, 10] = 1
    moved = transforms.affine(keras.ops.array(x), scale=2.0, shear=0.5)[0, ..., 0]
    assert np.unravel_index(np.argmax(moved), moved.shape) == (18, 14)


def test_digits_are_filled_with_zeros_and_photographs_with_their_edge():
    grey = np.full((8, 9, 9, 1), 100, "uint8")
    barred = np.zeros_like(grey)
    barred[:, 2:7] = 100
    shifts = kc.Augmentation(pixel_shift=2)
    assert (first_images(kc.Split(grey, np.arange(8)), shifts) == 100).all()
    assert first_images(kc.Split(barred, np.arange(8)), shifts).sum() < barred.sum()


@pytest.mark.parametrize("recipe", ["entropy_voting_augmented", "sabour_mnist", "byerly_mnist"])
def test_augmented_digits_change_with_the_seed_and_keep_most_ink(recipe, digits):
    augment = kc.get_recipe(recipe).augment
    images = first_images(digits, augment)
    np.testing.assert_array_equal(images, first_images(digits, augment))
    assert not np.array_equal(images, first_images(digits, augment, seed=1))
    assert 0.75 < images.sum() / digits.images.sum() < 1.1


def test_brightness_does_not_drown_dim_images():
    dim = kc.Split(np.full((50, 2, 2, 1), 16.0), np.arange(50))
    assert 0 < np.abs(first_images(dim, kc.Augmentation(brightness=51)) - 16).max() <= 16 / 5


def test_erasing_paints_one_patch_anywhere_in_the_mean_colour(rng):
    x = rng.integers(0, 256, (64, 10, 20, 3)).astype("uint8")
    erased = first_images(kc.Split(x, np.arange(64)), kc.Augmentation(erase=0.3))
    sizes = set()
    for before, after in zip(x, erased, strict=True):
        rows, columns, _ = np.nonzero(before != after)
        patch = after[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        np.testing.assert_allclose(patch - before.mean((0, 1)), 0, atol=1e-3)
        sizes.add(patch.shape[:2])
    assert np.max([*sizes], axis=0).tolist() == [3, 6]
    assert np.min([*sizes], axis=0).tolist() < [3, 6]  # some overhang


def test_nothing_is_flipped_unless_asked(digits):
    np.testing.assert_array_equal(first_images(digits, kc.Augmentation()), digits.images)
    assert not any(kc.get_recipe(n).augment.flip for n in kc.list_recipes() if "quick" in n)
    flipped = first_images(digits, kc.Augmentation(flip=True)) == digits.images[:, :, ::-1]
    assert 16 < flipped.all(axis=(1, 2, 3)).sum() < 48


def test_the_central_crop_is_the_models_and_random_ones_reach_every_place(rng):
    split = kc.Split(rng.uniform(0, 255, (2, 96, 96, 2)), np.arange(2))
    model = kc.create_model("efficient_capsnet", (96, 96, 2), 2, "smallnorb")
    ((images, _),) = Pipeline(split, 2, resize=(64, 64), crop=(48, 48)).steps(0, 1)
    np.testing.assert_allclose(
        images, *kc.analysis.layer_outputs(model, split.images, "crop"), atol=0.01
    )

    places = np.tile(np.arange(16.0).reshape(4, 4, 1), (200, 1, 1, 1))
    corners = transforms.crop(
        keras.ops.array(places), keras.random.SeedGenerator(1).next(), (2, 2), True
    )[:, 0, 0, 0]
    assert set(np.asarray(corners)) == {0, 1, 2, 4, 5, 6, 8, 9, 10}


def test_multimnist_pairs():
    data, again = (kc.load_data("multimnist", digits="mnist_sample", shift=4) for _ in range(2))
    assert (len(data.test), data.image_shape) == (20_000, (36, 36, 1))
    rows = np.arange(0, 20_000, 97)
    images, labels, objects = data.test.batch(rows, [1])
    np.testing.assert_array_equal(images, again.test.batch(rows, [2]).images)
    np.testing.assert_array_equal(images, np.minimum(objects.sum(axis=1), 255))
    assert (np.sort(labels, axis=1)[:, -3:] == [0, 1, 1]).all()

    leaders = rows % 1000
    place = (labels.nonzero()[1].reshape(-1, 2) == data.test.labels[leaders, None]).argmax(axis=1)
    ink = objects[np.arange(len(rows)), place].sum(axis=(1, 2, 3))
    np.testing.assert_array_equal(ink, data.test.images[leaders].sum(axis=(1, 2, 3)))

    assert not np.array_equal(*(data.train.batch(leaders, [seed]).labels for seed in (1, 2)))
    (x, targets), _ = next(
        iter(kc.make_dataset(data.train, 8, kc.Augmentation(pixel_shift=3), objects=True))
    )
    np.testing.assert_allclose(x, np.minimum(np.sum(targets, axis=1), 255), atol=1e-3)


def test_the_order_depends_on_the_seed_alone():
    orders = []
    for other_seed in (1, 2):
        keras.utils.set_random_seed(other_seed)
        dataset = kc.make_dataset(kc.Split(NUMBERED, np.arange(11), training=True), 4, seed=0)
        orders.append([labels_of(dataset), labels_of(dataset)])
    assert orders[0] == orders[1]


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_a_mixed_label_is_each_classs_share_of_the_image(kind):
    split = kc.Split(NUMBERED, np.arange(11))  # an image's pixels are its class number
    batches = list(kc.make_dataset(split, 4, kc.Augmentation(**{kind: 5.0})))
    images, labels = (np.concatenate(each) for each in zip(*batches, strict=True))
    np.testing.assert_allclose(labels.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(images.mean(axis=(1, 2, 3)), labels @ np.arange(11), atol=1e-5)
    assert (labels.max(axis=1) < 1).mean() > 0.8
    assert (images == images.round()).all() == (kind == "cutmix")
