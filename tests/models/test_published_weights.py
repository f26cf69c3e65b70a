import h5py
import numpy as np
import pytest

import keras_capsules as kc


@pytest.mark.slow
def test_efficient_capsnet_with_its_authors_weights(real_data):
    statistics = {"pixel_mean": (191.09, 192.11), "pixel_std": (45.44, 44.34)}  # the test set's
    model = kc.create_model("efficient_capsnet", (96, 96, 2), 5, "smallnorb", **statistics)
    with h5py.File(real_data / "efficient_capsnet_SMALLNORB.h5") as file:

        def copy(ours, theirs, *names):
            layer = model.get_layer(ours)
            for variable, name in zip(layer.weights, names, strict=True):
                variable.assign(file[f"CapsNet/{theirs}/{name}:0"][()].reshape(variable.shape))

        for index, suffix in enumerate(("", "_1", "_2", "_3"), start=1):
            copy(f"conv{index}", f"conv2d_{index + 3}", "kernel", "bias")
            copy(f"norm{index}", f"instance_normalization{suffix}", "gamma", "beta")
        copy("depthwise", "conv2d_8", "kernel", "bias")
        copy("class_capsules", "digit_caps", "W", "b")
    data = np.load(real_data / "smallnorb.npz")
    mistakes = (model.predict(data["x_test"], 100, verbose=0).argmax(1) != data["y_test"]).sum()
    print("mistakes:", mistakes)
    assert abs(mistakes - 574) <= 3
