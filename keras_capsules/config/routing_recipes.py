"""The recipes of the models with convolutional capsules: quick ones, and their authors'."""

from keras_capsules.config.augmentation import Augmentation
from keras_capsules.config.bases import AS_PUBLISHED, QUICK

_ONE_PASS = QUICK.replace(min_epochs=1, batch_size=32)
_CROPS = Augmentation(random_crop=True)
_RAJASEGARAN = AS_PUBLISHED.replace(
    epochs=100,
    batch_size=256,
    learning_rate=1e-3,
    schedule="drops",
    drops=[tenth / 10 for tenth in range(1, 10)],
    decay_rate=0.5,
    decoder_weight=0.4 / (28 * 28),  # they weight the mean squared error
    augment={"shift": 0.1, "scale": 0.1, "flip": True},
)

ROUTING_RECIPES = {
    "quick_em": _ONE_PASS.replace(
        min_epochs=2,
        augment=_CROPS,
        batch_size=16,
        learning_rate=0.02,
        length_loss="spread",
        model_options={"em_capsnet": {"iterations": 2, "sharpness": 0.04, "spreads": (1, 1, 0.5)}},
    ),
    "quick_vb": _ONE_PASS.replace(
        augment=_CROPS,
        learning_rate=1.5e-3,
        length_loss="softmax",
        model_options={"vb_capsnet": {"iterations": 2}},
    ),
    "quick_sr": QUICK.replace(image_budget=120_000, min_epochs=2),
    "quick_deepcaps": _ONE_PASS.replace(
        image_budget=20_000, learning_rate=1e-3, decoder_weight=0.0005
    ),
    "hinton_smallnorb": AS_PUBLISHED.replace(
        steps=2_000_000,
        evaluate_every=20_000,
        learning_rate=0.01,
        decay_steps=20_000,
        l2_decay=2e-7,
        length_loss="spread",
        augment={"random_crop": True, "brightness": 63, "contrast": 0.8},
    ),
    "ribeiro_smallnorb": AS_PUBLISHED.replace(
        epochs=300,
        patience=300,  # never stops early, but keeps the best weights on the validation share
        validation=0.2,
        batch_size=128,
        learning_rate=1e-3,
        schedule="constant",
        length_loss="softmax",
        augment={"random_crop": True},
    ),
    "hahn_smallnorb": AS_PUBLISHED.replace(
        epochs=200,
        optimizer="sgd",
        learning_rate=0.1,
        schedule="drops",
        decay_rate=0.1,
        l2_decay=1e-4,
        augment={"random_crop": True, "brightness": 0.125 * 192, "contrast": 0.3},
    ),
    "rajasegaran_mnist": _RAJASEGARAN,
    "rajasegaran_mnist_hard": _RAJASEGARAN.replace(length_loss="hard_margin"),
}
