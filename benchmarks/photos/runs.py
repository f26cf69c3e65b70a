"""`entropy_photo` beside its dense control and two peers in PyTorch, each in a fresh process.

python -m benchmarks.photos.runs --cifar10 cifar10.npz 50 500 2000 --peers PYTHON --out photos.csv
python -m benchmarks.photos.runs ants_and_bees/ --peers PYTHON --out photos.csv

A folder holds `train` and `test`. PYTHON has the packages that peers.py names. The clock
runs from the files on disk to the test score, without imports and downloads.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row
from keras_capsules.models.backbones import dinov2
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

METHODS = {
    "voting": "`entropy_photo`",
    "dense": "its dense control",
    "dinov2": "DINOv2-small and a logistic regression, in PyTorch",
    "resnet18": "ResNet-18 fine-tuned for 10 epochs, in PyTorch",
}
FORMS = {"error": ".1%", "calibration_error": ".1%", "seconds": ".0f", "cpu_seconds": ".0f"}
OURS = {"voting": {}, "dense": {"model": "cnn", "settings": {"model.stem": "entropy_photo"}}}


def write_cifar10(source, root, count):
    """The first images of each class: `count` in all to train on, and 1,000 of the test split."""
    for name, total in ("train", count), ("test", 1000):
        split = kc.load_data(source).splits[name]
        for label in range(10):
            (folder := root / name / str(label)).mkdir(parents=True)
            for row in np.flatnonzero(split.labels == label)[: total // 10]:
                Image.fromarray(split.images[row]).save(folder / f"{row}.png")
    return root


def ours(method, folder, seed):
    import matplotlib.figure  # noqa: F401 (imports are not timed)

    dinov2.published_folder()
    with tempfile.TemporaryDirectory() as out:
        began, used = time.perf_counter(), time.process_time()
        run = kc.train(folder, out=out, seed=seed, verbose=False, **OURS[method])
        found = {"error": run.test_error, "seconds": time.perf_counter() - began}
        found["cpu_seconds"] = time.process_time() - used
    return found | {"calibration_error": run.record["calibration_error"], "library": "keras"}


def measure(method, folder, seed, peers):
    if method in OURS:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(ours, (method, folder, seed))
    script = Path(__file__).with_name("peers.py")
    command = [peers, script, method, folder / "train", folder / "test", str(seed)]
    # Threads that spin while they wait would slow PyTorch unfairly on a machine that is shared.
    env = {"OMP_WAIT_POLICY": "PASSIVE"} | os.environ
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=env).stdout)


def table():
    runs = defaultdict(list)
    for row in read_rows(RESULTS / "photos.csv"):
        runs[row["data"], row["train_images"], row["test_images"], row["method"]].append(row)

    def mean(each, key, form):
        return format(statistics.mean(float(r[key]) for r in each), form) if each[0][key] else ""

    rows = [
        [f"{data}, {train} / {test}", METHODS[method], len(each)]
        + [mean(each, key, form) for key, form in FORMS.items()]
        for (data, train, test, method), each in runs.items()
    ]
    header = ["training / test images", "model", "seeds", *(key.replace("_", " ") for key in FORMS)]
    return markdown(header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="folders; or with --cifar10, numbers of images")
    parser.add_argument("--cifar10", type=Path)
    parser.add_argument("--peers", default="python")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--out", type=Path, default=Path("photos.csv"), help="rows are appended")
    args = parser.parse_args()
    for data in args.data:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(data)
            if args.cifar10:
                folder = write_cifar10(args.cifar10, Path(scratch, "CIFAR-10"), int(data))
            sizes = {f"{s}_images": len([*folder.glob(f"{s}/*/*")]) for s in ("train", "test")}
            for seed in args.seeds:
                for method in args.methods:
                    row = {"data": folder.name, **sizes, "method": method, "seed": seed}
                    row |= dict.fromkeys([*FORMS, "library"])
                    append_row(args.out, row | measure(method, folder, seed, args.peers))


if __name__ == "__main__":
    main()
