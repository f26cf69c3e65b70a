"""Time our models against the same ones in PyTorch, in processes that take turns.

python -m venv ../peers && ../peers/bin/pip install torch transformers
python -m benchmarks.speed.pytorch capsnet dinov2 --peers ../peers/bin/python --out pytorch.csv

Without `--peers`, it times only the twin against the plain model.
"""

import argparse
import contextlib
import itertools
import os
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import RESULTS, append_row
from benchmarks.speed.turns import Worker, side_by_side
from keras_capsules.hardware import has_bfloat16
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

MODELS = ("entropy_capsnet", "capsnet", "entropy_compact", "efficient_capsnet", "hvc_capsnet")
BACKBONE, BACKBONE_BATCH = "dinov2", 16
MODES = ("train", "infer")
FOLDER = Path(__file__).parent


def start_workers(stack, peers):
    """Ours as a script gets it here, and as it does where TensorFlow leaves oneDNN off."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    ours = [sys.executable, FOLDER / "keras_worker.py"]
    started = [(ours, clean), (ours, clean | {"TF_ENABLE_ONEDNN_OPTS": "0"})]
    started += [([peers, FOLDER / "torch_worker.py"], clean)] if peers else []
    return [stack.enter_context(Worker(*each)) for each in started]


def stored():
    """`[model, batch, mode][variant]` in images a second. A later row replaces an earlier one."""
    rates = defaultdict(dict)
    for row in read_rows(RESULTS / "pytorch.csv"):
        case = row["model"], int(row["batch"]), row["mode"]
        rates[case][row["variant"].partition(" (")[0]] = case[1] / float(row["seconds"])
    return rates


def table():
    def cell(rates, ours, theirs):
        return f"{rates[ours] / rates[theirs]:.1f}x" if ours in rates else ""

    rows, found = defaultdict(list), stored()
    for (model, batch, mode), rates in found.items():
        if "PyTorch float32" in rates:
            rates["best"] = max(rates["PyTorch float32"], rates["PyTorch bfloat16"])
            rows[model, batch] += [""] * 3 * (mode == "infer" and not rows[model, batch])
            rows[model, batch].append(f"**{cell(rates, 'ours bfloat16', 'best')}**")
            for ours in "ours float32", "ours float32 without oneDNN":
                rows[model, batch].append(cell(rates, ours, "PyTorch float32"))
    columns = ("best", "float32", "no oneDNN")
    header = ["model", "batch", *(f"{mode}: {each}" for mode in MODES for each in columns)]
    return markdown(header, [[f"`{key[0]}`", key[1], *cells] for key, cells in rows.items()])


def against_plain():
    """For each batch size, the least and the most that the twin gains over the plain model."""
    gains = defaultdict(list)
    for (_, batch, _), rates in stored().items():
        if "plain" in rates:
            gains[batch, "with oneDNN"].append(rates["ours bfloat16"] / rates["plain"])
            without = rates["ours float32 without oneDNN"] / rates["plain without oneDNN"]
            gains[batch, "without"].append(without)
    batches = sorted({batch for batch, _ in gains})
    rows = [
        [kind, *(f"{min(gains[n, kind]):.2f}x to {max(gains[n, kind]):.2f}x" for n in batches)]
        for kind in ("with oneDNN", "without")
    ]
    return markdown(["twin against plain", *(f"batch {n}" for n in batches)], rows)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*MODELS, BACKBONE], help=", ".join(MODELS))
    parser.add_argument("--peers", help="a Python that has PyTorch and transformers")
    parser.add_argument("--batches", nargs="+", type=int, default=[32, 128])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("pytorch.csv"), help="rows are appended")
    args = parser.parse_args(argv)
    if unknown := set(args.models) - {*MODELS, BACKBONE}:
        parser.error(f"unknown model {unknown.pop()!r}")
    precisions = ["float32", "bfloat16"][: 1 + has_bfloat16()]
    with contextlib.ExitStack() as stack:
        workers = start_workers(stack, args.peers)
        for model in args.models:
            cases = itertools.product(args.batches, MODES)
            for batch, mode in [(BACKBONE_BATCH, "infer")] if model == BACKBONE else cases:
                seconds = side_by_side(workers, [model, batch, mode, precisions], args.rounds)
                for variant, each in seconds.items():
                    case = {"model": model, "batch": batch, "mode": mode, "variant": variant}
                    append_row(args.out, case | {"seconds": f"{each:.4g}"})
                rates = (f"{variant} {batch / each:,.0f}/s" for variant, each in seconds.items())
                print(f"{model} batch {batch} {mode}:", ", ".join(rates), flush=True)


if __name__ == "__main__":
    main()
