"""Entropy voting on MNIST, with the Functional API, tf.data and `model.fit`."""

import argparse

import keras
from keras import layers

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="?", help="mnist, or an .npz (default: the bundled sample)")
parser.add_argument("--epochs", type=int, default=8)
args = parser.parse_args()

data = kc.load_data(args.data)
batches = kc.make_dataset(data.train, 64, augment=kc.Augmentation(shift=0.1, rotation=10))

images = keras.Input(data.image_shape)
x = layers.Rescaling(1 / 255)(images)
for filters, kernel_size in [(32, 5), (32, 5), (64, 7), (128, 7)]:
    x = layers.Conv2D(filters, kernel_size, activation="relu")(x)
    x = layers.BatchNormalization(momentum=0.9)(x)
children = kc.DepthwiseCapsule(capsule_dim=8, kernel_size=4, strides=2)(x)
parents = kc.TransposeConv3DParent(data.num_classes)(children)
scores = kc.EntropyVoting(activation=None)([children, parents])

model = keras.Model(images, scores)
model.compile(
    keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(2e-3, args.epochs * len(batches))),
    keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
model.fit(batches, epochs=args.epochs, shuffle=False)  # the dataset shuffles itself
_, accuracy = model.evaluate(kc.make_dataset(data.test))
print(f"Test error: {1 - accuracy:.2%}")
