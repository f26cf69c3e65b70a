"""How time and memory grow with the size of a folder of 224x224 JPEG files.

python -m benchmarks.speed.folders --out folders.csv
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import append_row, timed_train


def write_photos(root, count):
    """Ten classes of smooth random pictures. 500 distinct ones repeat, to save time."""
    rng, files = np.random.default_rng(0), [io.BytesIO() for _ in range(500)]
    for file in files:
        coarse = Image.fromarray(rng.integers(0, 256, (28, 28, 3), "uint8"))
        coarse.resize((224, 224)).save(file, "JPEG")
    for index in range(count):
        path = root / str(index % 10) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[index % len(files)].getvalue())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[5000, 50_000])
    parser.add_argument("--image-size", default="64")
    parser.add_argument("--out", type=Path, default=Path("folders.csv"), help="rows are appended")
    args = parser.parse_args()
    options = ["--model=entropy_compact", "--epochs=2", "--image-size", args.image_size]
    for count in args.counts:
        with tempfile.TemporaryDirectory() as scratch:
            write_photos(Path(scratch, "photos"), count)
            timed = timed_train(["photos", *options], scratch)
        row = {"photos": count, "image_size": args.image_size, "seconds": timed.seconds}
        second_epoch = round(timed.epoch_ends[1] - timed.epoch_ends[0], 1)
        append_row(args.out, row | {"epoch_seconds": second_epoch, "peak_mb": timed.peak_mb})


if __name__ == "__main__":
    main()
