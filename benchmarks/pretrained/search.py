"""Try settings on validation data, and append the result to a CSV.

python -m benchmarks.pretrained.search cifar10 model.width=64 --study cifar10 --data FOLDER

FOLDER holds mnist.npz, cifar10.npz and smallnorb.npz, the last with `instance_train`. The test
images are never read.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row
from keras_capsules.cli.parser import parse_setting
from keras_capsules.studies import read_rows

MODELS = {"mnist": "entropy_capsnet", "smallnorb": "entropy_compact", "cifar10": "entropy_compact"}
SHARES = {"mnist": 0.2, "cifar10": 0.1}


def validated_data(name, folder, instance, cameras=None):
    """smallNORB's test set shows other toys, so one toy of each class is set aside whole."""
    arrays = np.load(folder / f"{name}.npz")
    x, y = arrays["x_train"][..., :cameras], arrays["y_train"]
    if name != "smallnorb":
        return kc.from_arrays(x, y)
    held = arrays["instance_train"] == instance
    return kc.from_arrays(x[~held], y[~held], x_val=x[held], y_val=y[held])


def lengths(run, data):
    """How long a CapsNet's primary capsules are, and how many of them the routing singles out."""
    images = run.held_out(data.train).images[::20]
    primary, children = kc.analysis.layer_outputs(run, images, "primary_capsules", "child_capsules")
    before, after = (np.linalg.norm(each, axis=-1) for each in (primary, children))
    return {
        "median_length": float(np.median(before)),
        "longest": float(before.max(axis=1).mean()),
        "median_activation": float(np.median(after)),
        "highest_activation": float(after.max(axis=1).mean()),
        "decided": int((kc.analysis.ordered_couplings(run, images) > 0.15).sum()),
    }


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("settings", nargs="*", help="KEY=VALUE changes to the recipe")
    parser.add_argument("--study", default="", help="the table that the trial belongs to")
    parser.add_argument("--model", help="default: that of the data's pretrained model")
    parser.add_argument("--preset", help="default: the data's")
    parser.add_argument("--recipe", help="default: the model's quick one")
    parser.add_argument("--instance", type=int, choices=(4, 6, 7, 8, 9), default=9)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--out", type=Path, default=RESULTS / "search.csv")
    args = parser.parse_args(argv)

    model = args.model or MODELS[args.name]
    settings = {"validation": SHARES.get(args.name, 0.0), "evaluate_every": 10**9}
    settings |= dict(map(parse_setting, args.settings))
    data = validated_data(args.name, args.data, args.instance, settings.pop("data.cameras", None))
    with tempfile.TemporaryDirectory() as out:
        preset = args.preset or args.name
        run = kc.train(data, model, args.recipe, out, args.seed, preset=preset, settings=settings)
        errors = [float(row["validation_error"]) for row in read_rows(run.path / "history.csv")]
        measured = json.dumps(lengths(run, data)) if model == "capsnet" else None
    flags = [
        f"--{key}={value}" for key in ("model", "preset", "recipe") if (value := vars(args)[key])
    ]
    row = {
        "study": args.study,
        "data": args.name,
        "settings": " ".join([*args.settings, *flags]),
        "instance": args.instance if args.name == "smallnorb" else None,
        "seed": args.seed,
        "parameters": run.model.count_params(),
        **{key: run.record[key] for key in ("steps", "seconds")},
        "validation_error": statistics.mean(errors[len(errors) // 2 :]),  # steadies a constant rate
        "lengths": measured,
        "recipe": json.dumps(run.record["settings"]["recipe"]),
    }
    append_row(args.out, row)


if __name__ == "__main__":
    main()
