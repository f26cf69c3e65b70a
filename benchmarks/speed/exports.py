"""Time each format's export in its own runtime, against the first release's export.

git worktree add ../release d680099
python -m benchmarks.speed.exports entropy_capsnet capsnet --release ../release --out exports.csv
"""

import argparse
import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row
from benchmarks.speed.turns import interleaved
from keras_capsules.acceleration.folding import folded
from keras_capsules.runs.formats import FORMATS, Served
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

BATCHES = (1, 128)
TITLES = {"savedmodel": "SavedModel", "onnx": "ONNX", "litert": "LiteRT"}


RELEASED_EXPORT = """
import sys, keras_capsules as kc
kc.export_model(kc.create_model(sys.argv[1], (28, 28, 1), 10), sys.argv[3], format=sys.argv[2])
"""


def write_as_released(checkout, name, format, path):
    command = [sys.executable, "-c", RELEASED_EXPORT, name, format, path]
    subprocess.run(command, cwd=checkout, check=True)


def measure(name, format, images, args):
    model, kind = kc.create_model(name, (28, 28, 1), 10), FORMATS[format]
    parts = [*"0123456789"], "float32", "stretch"
    writers = {
        "released": functools.partial(write_as_released, args.release, name, format),
        "default": functools.partial(kc.export_model, model, format=format),
        "int8": functools.partial(kind.write, Served(folded(model), *parts, None, [images[:8]])),
    }
    runtimes, sizes = {}, {}
    for variant in [*writers][: 2 if format == "savedmodel" else 3]:
        with tempfile.TemporaryDirectory() as folder:
            writers[variant](path := Path(folder, "export"))
            runtimes[variant] = kind.load(path)
            sizes[variant] = sum(each.stat().st_size for each in [path, *path.rglob("*")])
    for batch in BATCHES:
        calls = {key: functools.partial(each, images[:batch]) for key, each in runtimes.items()}
        for call in calls.values():
            call()
        for variant, each in interleaved(calls, args.rounds, min_seconds=0.2).items():
            case = {"model": name, "format": format, "variant": variant, "batch": batch}
            append_row(args.out, case | {"seconds": f"{each:.4g}", "bytes": sizes[variant]})


def table():
    keys = "model", "format", "variant"
    rows = {
        (*map(row.get, keys), int(row["batch"])): row for row in read_rows(RESULTS / "exports.csv")
    }
    lines = []
    for model, format, variant in dict.fromkeys(key[:3] for key in rows if key[2] != "released"):
        ours, released = (
            [rows[model, format, each, n] for n in BATCHES] for each in (variant, "released")
        )
        one, many = (float(row["seconds"]) for row in ours)
        gains = [
            float(row["seconds"]) / time for row, time in zip(released, (one, many), strict=True)
        ]
        lines.append(
            [
                f"`{model}`",
                TITLES[format] + ", int8" * (variant == "int8"),
                f"{BATCHES[1] / many:,.0f} ({gains[1]:.2f}x)",
                f"{1000 * one:.2f} ({gains[0]:.2f}x)",
                f"{int(ours[0]['bytes']) / 1e6:.1f} ({int(released[0]['bytes']) / 1e6:.1f})",
            ]
        )
    return markdown(
        ["model", "file", "images/s at batch 128", "ms for one image", "MB (first release)"], lines
    )


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["entropy_capsnet", "capsnet"])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--release", type=Path, required=True, help="a checkout to compare with")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("exports.csv"), help="rows are appended")
    args = parser.parse_args(argv)
    images = kc.load_data().test.images[: max(BATCHES)].astype(np.float32)
    for name in args.models:
        for format in args.formats:
            measure(name, format, images, args)


if __name__ == "__main__":
    main()
