"""CapsNet on CIFAR-10 with the power activation of "Reducing the dilution"."""

import argparse

import keras
from keras import layers

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="?", default="cifar10", help="cifar10, or an .npz")
parser.add_argument("--epochs", type=int, default=10)
args = parser.parse_args()

data = kc.load_data(args.data)
augment = kc.Augmentation(pixel_shift=4, flip=True, brightness=63, contrast=0.8)

images = keras.Input(data.image_shape)
x = kc.ImageStandardization()(layers.Cropping2D(4)(images))
x = layers.Conv2D(256, 9, padding="same", activation="relu")(x)
primary = kc.PrimaryCapsule(
    num_types=8,
    padding="same",
    scale=1 / 3,  # capsules that start too short learn nothing under this activation
)(x)
primary = kc.PowerActivation(n=6)(primary)  # or kc.Squash(), or kc.CISquash(bar=6.5)
capsules = kc.DynamicRouting(data.num_classes, capsule_dim=16, leaky=True)(primary)

model = kc.accelerate(keras.Model(images, kc.CapsuleLength()(capsules)))
model.compile("adam", kc.MarginLoss(), metrics=[kc.TopKMatchAccuracy()])
model.fit(kc.make_dataset(data.train, augment=augment), epochs=args.epochs, shuffle=False)
_, accuracy = model.evaluate(kc.make_dataset(data.test))
print(f"Test error: {1 - accuracy:.2%}")
