"""What several tests share. Nothing here imports TensorFlow unless it is the backend."""

import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
from PIL import Image

import keras_capsules as kc
from keras_capsules.training import plan
from keras_capsules.training.division import divide

ROOT = Path(__file__).parents[1]


def to_numpy(x):
    return np.asarray(keras.ops.convert_to_numpy(x)).astype("float64")


def gradients(function, *arrays):
    """The gradient of the sum of `function`'s outputs, for each argument."""
    tensors = [keras.ops.convert_to_tensor(each) for each in arrays]
    if keras.backend.backend() == "jax":
        import jax

        found = jax.jit(jax.grad(lambda xs: keras.ops.sum(function(*xs))))(tensors)
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(tensors)
            total = keras.ops.sum(function(*tensors))
        found = tape.gradient(total, tensors, unconnected_gradients="zero")
    return [to_numpy(each) for each in found]


def assert_close(actual, expected, tolerance=1e-4):
    """Equal to within `tolerance` of the largest expected value."""
    actual, expected = to_numpy(actual), to_numpy(expected)
    assert actual.shape == expected.shape
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_matches_transcription(ours, literal, *arrays):
    """Compare values, and gradients with central differences of the float64 `literal`."""
    narrow = [each.astype("float32") for each in arrays]
    wide = [each.astype("float64") for each in narrow]
    expected = literal(*wide)
    assert_close(ours(*map(keras.ops.convert_to_tensor, narrow)), expected)

    mix = np.random.default_rng(1).normal(size=expected.shape).astype("float32")
    for array, actual in zip(wide, gradients(lambda *xs: ours(*xs) * mix, *narrow), strict=True):
        numeric = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            value, sides = array[index], []
            for step in (1e-6, -1e-6):
                array[index] = value + step
                sides.append((literal(*wide) * mix).sum())
            array[index], numeric[index] = value, (sides[0] - sides[1]) / 2e-6
        np.testing.assert_allclose(actual, numeric, atol=1e-6 + 2e-4 * np.abs(numeric).max())


def python(*args, check=True, cwd=None, **env):
    """Run Python in a fresh process."""
    done = subprocess.run(
        [sys.executable, *map(str, args)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | env,
    )
    assert not (check and done.returncode), done.stderr[-3000:]
    return done


def small_digits(train=300, test=100):
    """Some of the bundled digits, at half size."""
    data, arrays = kc.load_data(), {}
    for name, split, count in ("train", data.train, train), ("test", data.test, test):
        halved = split.images[:count].reshape(-1, 14, 2, 14, 2, 1).mean(axis=(2, 4))
        arrays |= {f"x_{name}": halved.astype("uint8"), f"y_{name}": split.labels[:count]}
    return arrays


def strokes(count, shape, classes, rng):
    """One noisy stroke through each image, whose direction and colour are its class."""
    y, (rows, columns) = np.arange(count) % classes, np.indices(shape[:2]) - shape[0] // 2
    ink = np.abs(np.stack([rows, columns, rows - columns])[y]) < 2
    colour = np.eye(3)[y, None, None] if shape[2] == 3 else 1
    return (ink[..., None] * colour * rng.integers(200, 256, (count, *shape))).astype("uint8"), y


def write_folders(root, names=("cat", "dog"), count=6, size=(12, 12), seed=0):
    """Class folders of noisy colour images, each class brighter than the last."""
    rng = np.random.default_rng(seed)
    for number, name in enumerate(names):
        (root / name).mkdir(parents=True)
        for index in range(count):
            pixels = rng.integers(0, 60, (*size, 3)) + 190 * number // len(names)
            Image.fromarray(pixels.astype("uint8")).save(root / name / f"{index}.png")
    return root


def tiny_model(shape, classes, *hidden):
    """A user's own small model, which trains in an instant."""
    stack = [keras.Input(shape), keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    return keras.Sequential([*stack, *hidden, keras.layers.Dense(classes, "softmax")])


def planned(data, model, recipe, preset=None, settings=None):
    """What `train` settles before its first step."""
    config = plan.settle_config(data, model, recipe, 0, preset, None, settings or {}, None, None)
    built = plan.build_model(config, data, model, None)
    config = plan.fingerprinted(config, data, built)
    return plan.Plan(config, data, divide(config, data, built, None), built)


def noise(count, shape=(6, 6, 1), seed=0):
    """Distinct random images, and the classes 0 and 1 in turn."""
    return np.random.default_rng(seed).integers(0, 256, (count, *shape), "uint8"), np.arange(
        count
    ) % 2
