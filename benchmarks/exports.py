"""Time each export in its own runtime against Keras's `predict_on_batch`.

python -m benchmarks.exports entropy_capsnet --out exports.csv
"""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np

import keras_capsules as kc
from benchmarks.baselines import MODELS
from benchmarks.measure import append_row, interleaved
from keras_capsules.runs.formats import FORMATS


def measure(name, args, folder):
    model = kc.create_model(name, (28, 28, 1), 10)
    for format in FORMATS:
        kc.export_model(model, folder / format, format, overwrite=True)
    for batch in args.batches:
        images = np.random.default_rng(0).uniform(0, 255, (batch, 28, 28, 1)).astype("float32")
        model.compile()  # traces anew, for exactly this batch size
        runtimes = {key: each.load(folder / key) for key, each in FORMATS.items()}
        runtimes = {"keras": model.predict_on_batch} | runtimes
        calls = {key: functools.partial(predict, images) for key, predict in runtimes.items()}
        for call in calls.values():
            call()
        seconds = interleaved(calls, args.rounds, min_seconds=0.1)
        for runtime, each in seconds.items():
            case = {"model": name, "batch": batch, "runtime": runtime, "rounds": args.rounds}
            append_row(args.out, case | {"seconds": f"{each:.4g}"})
        print(name, f"batch {batch}:", *(f"{k} {1000 * s:.3g} ms" for k, s in seconds.items()))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 128])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("exports.csv"), help="rows are appended")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        for name in args.models:
            measure(name, args, Path(folder))


if __name__ == "__main__":
    main()
