"""Train a capsule head on a frozen, pretrained backbone."""

import argparse

import keras

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="has one folder of images for each class")
parser.add_argument("--backbone", help="a .keras file (default: download MobileNetV3)")
parser.add_argument("--image-size", type=int, default=160)
parser.add_argument("--epochs", type=int, default=10)
args = parser.parse_args()

data = kc.load_data(args.folder, image_size=args.image_size, channels=3)

# The backbone is given raw pixels, from 0 to 255. MobileNetV3 scales them itself.
if args.backbone:
    backbone = keras.saving.load_model(args.backbone)
else:
    backbone = keras.applications.MobileNetV3Small(data.image_shape, include_top=False)
backbone.trainable = False

model = kc.create_model("entropy_compact", data.image_shape, data.num_classes, backbone=backbone)
kc.train(data, model, settings={"epochs": args.epochs})
