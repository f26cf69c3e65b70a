"""Train on a folder of class folders, then classify image files."""

import argparse

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="has one folder of images for each class")
parser.add_argument("new", nargs="*", help="image files or folders to classify")
parser.add_argument("--epochs", type=int, help="default: follows the number of images")
args = parser.parse_args()

run = kc.train(args.folder, settings={"epochs": args.epochs, "class_weights": "balanced"})

report = run.evaluate()
for name, recall in zip(run.class_names, report.recall, strict=True):
    print(f"{name}: recall {recall:.0%}")

if args.new:
    found = kc.load_run(run.path).predict(args.new)
    for path, label, scores in zip(found.paths, found.labels, found.scores, strict=True):
        print(f"{path}: {label} ({scores.max():.2f})")
