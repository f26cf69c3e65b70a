"""Run the trainings behind the docs' accuracy figures, and append them to a CSV.

python -m benchmarks.accuracy.runs sample mnist routed compact --data FOLDER

FOLDER holds mnist.npz, cifar10.npz and, in mnist_files/, MNIST's four original files. Runs that
are in the CSV are skipped, and broken ones are resumed.
"""

import argparse
import itertools
import json
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row, timed_train
from benchmarks.speed.baselines import MODELS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

DENSE_HEAD = "--model cnn --set model.stem=entropy_compact --recipe quick_compact"

GROUPS = {
    "sample": [
        *((f"--model {name}", 0) for name in MODELS),
        ("--model capsnet --set model.primary_activation=ci_squash", 0),
        ("--model capsnet --set model.primary_activation=power", 0),
    ],
    "mnist": [
        ("mnist.npz --model entropy_capsnet", 0),
        ("mnist --data-dir mnist_files", 1),
        ("mnist.npz --model entropy_capsnet --set accelerate=false", 0),
    ],
    "routed": [
        (f"mnist.npz --model {name}", 0)
        for name in ("em_capsnet", "vb_capsnet", "deepcaps", "sr_capsnet", "pooled_cnn")
    ],
    "compact": [
        *(
            (f"{data} {model}".strip(), seed)
            for seed, data, model in itertools.product(
                range(3), ("mnist.npz", "cifar10_png"), ("--model entropy_compact", DENSE_HEAD)
            )
        ),
        ("cifar10_mixed --model entropy_compact", 0),
    ],
}
SUFFIXES = {"cifar10_png": ["png"], "cifar10_mixed": ["png", "JPG", "webp", "tiff", "BMP"]}


def write_cifar10_folders(source, root, suffixes):
    """The first 2,000 training images and all test images, as class folders."""
    arrays = np.load(source)
    for split, count in ("train", 2000), ("test", None):
        images, labels = arrays[f"x_{split}"][:count], arrays[f"y_{split}"][:count]
        for index, (image, label) in enumerate(zip(images, labels, strict=True)):
            path = root / split / str(label) / f"{index:05}.{suffixes[index % len(suffixes)]}"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path, quality=90)


def pipeline_seconds(record):
    """What a run's training batches take to make when nothing else runs."""
    settings = record["settings"]
    recipe = kc.Recipe.model_validate(settings["recipe"])
    data = kc.load_data(settings["data"], **settings["data_options"])
    batches = kc.make_dataset(data.train, recipe.batch_size, recipe.augment).repeat().take(200)
    began = time.perf_counter()
    count = sum(1 for _ in batches)
    return round((time.perf_counter() - began) / count * record["steps"], 1)


def run(group, arguments, seed, args):
    words = arguments.split()
    if group == "sample":
        words.insert(0, "mnist_sample")  # `--resume` starts a run only if it is given the data
    if words[0] in SUFFIXES and not (args.data / words[0]).exists():
        write_cifar10_folders(args.data / "cifar10.npz", args.data / words[0], SUFFIXES[words[0]])
    out = args.runs.resolve() / re.sub(r"\W+", "-", f"{arguments} {seed}").strip("-")
    resumed = out.exists()
    timed = timed_train([*words, "--seed", str(seed), "--out", str(out), "--resume"], args.data)
    record = json.loads((out / "run.json").read_text())
    row = {
        "group": group,
        "arguments": arguments,
        "seed": seed,
        **{key: record[key] for key in ("steps", "validation_error", "test_error")},
        "seconds": None if resumed else timed.seconds,
        **{f"{phase}_seconds": each for phase, each in record["seconds_by_phase"].items()},
        "pipeline_seconds": pipeline_seconds(record) if group == "mnist" else None,
        "recipe": json.dumps(record["settings"]["recipe"]),
    }
    append_row(args.out, row)


def accuracy_runs(group):
    return [row for row in read_rows(RESULTS / "accuracy.csv") if row["group"] == group]


def table(group):
    runs, rows = defaultdict(list), []
    for row in accuracy_runs(group):
        runs[row["arguments"]].append(row)
    for arguments, each in runs.items():
        errors = [float(row["test_error"]) for row in each]
        spread = f" ({', '.join(f'{error:.2%}' for error in errors)})" * (len(each) > 1)
        seconds = statistics.mean(float(row["seconds"]) for row in each if row["seconds"])
        seeds = ", ".join(row["seed"] for row in each)
        rows.append(
            [f"`{arguments}`", f"{statistics.mean(errors):.2%}{spread}", seeds, round(seconds)]
        )
    return markdown(["`keras-capsules train`", "test error", "seeds", "seconds"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--runs", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--out", type=Path, default=RESULTS / "accuracy.csv")
    args = parser.parse_args()
    rows = read_rows(args.out) if args.out.exists() else []
    done = {(row["arguments"], int(row["seed"])) for row in rows}
    for group in args.groups:
        for arguments, seed in GROUPS[group]:
            if (arguments, seed) not in done:
                run(group, arguments, seed, args)


if __name__ == "__main__":
    main()
