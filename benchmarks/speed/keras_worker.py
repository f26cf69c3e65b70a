"""Our side of `benchmarks.speed.pytorch`: a user's script, which imports Keras first."""

import functools

import keras
import numpy as np

import keras_capsules as kc
from keras_capsules.acceleration.backbone import with_fast_backbone
from keras_capsules.hardware import has_bfloat16, has_onednn
from keras_capsules.models.features import FEATURES
from keras_capsules.models.views import view

RANDOM = np.random.default_rng(0)


def calls_for(name, batch, mode, *_):
    keras.backend.clear_session()
    suffix = "" if has_onednn() else " without oneDNN"
    default = f"ours {'bfloat16' if has_bfloat16() else 'float32'}{suffix}"
    if name == "dinov2":
        plain = view(kc.create_model("entropy_photo", (224, 224, 3), 2), [FEATURES])
        models = {default: with_fast_backbone(plain, name)}
    else:
        plain = kc.create_model(name, (28, 28, 1), 10)
        models = {f"plain{suffix}": plain, default: kc.accelerate(plain)}
        if has_bfloat16():
            models["ours float32"] = kc.accelerate(plain, bfloat16=False)
    images = RANDOM.uniform(0, 255, (batch, *plain.input_shape[1:])).astype("float32")
    if mode == "infer":
        return {
            key: functools.partial(each.predict_on_batch, images) for key, each in models.items()
        }
    by_length = name in ("capsnet", "efficient_capsnet")
    for each in models.values():
        loss = kc.MarginLoss() if by_length else "sparse_categorical_crossentropy"
        each.compile(keras.optimizers.Adam(1e-5), loss)
    labels = np.arange(batch) % 10
    return {
        key: functools.partial(each.train_on_batch, images, labels) for key, each in models.items()
    }


if __name__ == "__main__":
    from turns import work  # as a script, so that `benchmarks` makes no setting of its own

    work(calls_for)
