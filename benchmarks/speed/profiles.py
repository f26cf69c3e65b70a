"""Where the twin's time goes, by TensorFlow's profiler.

python -m benchmarks.speed.profiles --out profiles.csv
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measure import RESULTS, append_row
from benchmarks.speed.keras_worker import calls_for
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

CASES = [
    ("entropy_capsnet", 32, "infer"),
    ("entropy_capsnet", 128, "train"),
    ("capsnet", 32, "infer"),
    ("capsnet", 128, "train"),
    ("efficient_capsnet", 32, "infer"),
    ("dinov2", 16, "infer"),
]
KINDS = {
    "transforming kernels": "/of_kernel/",
    "matrix products": r":\w*(MatMul|Einsum)",
    "direct convolutions": r":\w*Conv2D",
    "moving numbers": r":\w*(Transpose|Cast|Pad|Gather|SegmentSum|Tile|Pack|Unpack)",
    "the rest": "",
}
"""An operation is of the first kind that its `name:type` matches."""


def shares(call):
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    call()
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            for _ in range(5):
                call()
        trace = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    spent = Counter()
    for plane in trace.planes:
        for event in (each for line in plane.lines for each in line.events):
            if re.fullmatch(
                r"[^:]+/[^:]+:\w+", name := plane.event_metadata[event.metadata_id].name
            ):
                spent[next(k for k in KINDS if re.search(KINDS[k], name))] += event.duration_ps
    return {kind: round(spent[kind] / spent.total(), 3) for kind in KINDS}


def table():
    rows = [
        [
            f"`{row['model']}`, {row['mode']}, {row['batch']}",
            *(f"{float(row[k]):.0%}" for k in KINDS),
        ]
        for row in read_rows(RESULTS / "profiles.csv")
    ]
    return markdown(["model, job, batch", *KINDS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("profiles.csv"), help="rows are appended")
    args = parser.parse_args()
    for model, batch, mode in CASES:
        call = next(call for name, call in calls_for(model, batch, mode).items() if "ours" in name)
        append_row(args.out, {"model": model, "batch": batch, "mode": mode} | shares(call))


if __name__ == "__main__":
    main()
