"""Each catalogue model at the smallest size that its layers allow, to keep the tests quick."""

import numpy as np

import keras_capsules as kc

SMALL = {
    "entropy_capsnet": (24, {}),
    "entropy_compact": (12, {"width": 8}),
    "entropy_photo": (12, {}),
    "cnn": (12, {"stem": "entropy_compact", "width": 8}),
    "capsnet": (19, {"num_types": 2}),
    "efficient_capsnet": (14, {}),
    "hvc_capsnet": (19, {}),
    "em_capsnet": (17, {"filters": 4, "num_types": (2, 2, 2), "iterations": 2}),
    "vb_capsnet": (17, {"filters": 4, "num_types": (2, 2, 2), "iterations": 2}),
    "sr_capsnet": (12, {"width": 2, "num_types": 2, "depth": 1}),
    "pooled_cnn": (12, {"width": 2}),
    "deepcaps": (20, {"num_types": 2, "iterations": 2}),
}


def small_model(name, classes=3, channels=1, **more):
    side, options = SMALL[name]
    model = kc.create_model(name, (side, side, channels), classes, **options | more)
    if name == "sr_capsnet":  # it starts with the same scores for every image
        for each in model.get_layer("class_capsules").router.weights:
            each.assign(np.random.default_rng(0).normal(size=each.shape))
    return model


def images_for(model, count, rng):
    return rng.uniform(0, 255, (count, *model.input_shape[1:])).astype("float32")


def loss_for(name):
    by_length = name in ("capsnet", "efficient_capsnet", "em_capsnet", "vb_capsnet", "deepcaps")
    return kc.MarginLoss() if by_length else "sparse_categorical_crossentropy"
