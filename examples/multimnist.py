"""CapsNet on overlapping digits, with a reconstruction of each digit on its own."""

import argparse

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("digits", nargs="?", default="mnist_sample", help="mnist, or an .npz")
parser.add_argument("--epochs", type=int, default=10)
args = parser.parse_args()

data = kc.load_data("multimnist", digits=args.digits, test_pairs=1)

model = kc.create_model("capsnet", data.image_shape, data.num_classes, primary_activation="power")
decoder = kc.ReconstructionDecoder((data.num_classes, 16), data.image_shape)
trainer = kc.WithReconstruction(kc.accelerate(model), decoder)
trainer.compile("adam", kc.MarginLoss(), metrics=[kc.TopKMatchAccuracy()])
trainer.fit(kc.make_dataset(data.train, objects=True), epochs=args.epochs, shuffle=False)

model.compile(loss=kc.MarginLoss(), metrics=[kc.TopKMatchAccuracy()])
_, both_right = model.evaluate(kc.make_dataset(data.test))
print(f"Test error: {1 - both_right:.2%}")
