"""Entropy voting on smallNORB's first camera, accelerated, and regularised by a decoder."""

import argparse

import keras
from keras import layers

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="?", default="smallnorb", help="smallnorb, or an .npz")
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()

data = kc.load_data(args.data, cameras=1)

images = keras.Input(data.image_shape)
x = layers.Rescaling(1 / 255)(images)
for filters, kernel_size, strides in [(32, 5, 1), (32, 5, 1), (64, 7, 1), (128, 7, 2)]:
    x = layers.Conv2D(filters, kernel_size, strides, activation="relu")(x)
    x = layers.BatchNormalization(momentum=0.9)(x)
children = kc.DepthwiseCapsule(capsule_dim=8, kernel_size=4, strides=4)(x)
parents = kc.TransposeConv3DParent(data.num_classes, name="class_capsules")(children)
model = keras.Model(images, kc.EntropyVoting(activation=None)([children, parents]))

# The trainer shares the model's weights. Save or export `model`, not the trainer.
decoder = kc.ReconstructionDecoder(parents.shape[1:], data.image_shape)
trainer = kc.WithReconstruction(kc.accelerate(model), decoder, weight=0.0005)
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
trainer.compile(keras.optimizers.Adam(5e-4), loss, metrics=["accuracy"])
trainer.fit(kc.make_dataset(data.train, 32), epochs=args.epochs, shuffle=False)

answers = model.predict(kc.make_dataset(data.test, 32)).argmax(axis=1)
print(f"Test error: {(answers != data.test.labels).mean():.2%}")
