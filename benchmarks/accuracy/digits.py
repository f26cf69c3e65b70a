"""The pretrained MNIST model on digits as people photograph them.

python -m benchmarks.accuracy.digits mnist.npz --out digits.csv

Each picture is simulated: a digit of random size and place, in dark ink on unevenly lit grey
paper, with noise and specks, saved as a JPEG.
"""

import argparse
import dataclasses
import io
from pathlib import Path

import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown


def photographed(digit, rng):
    """A JPEG file's bytes, of which the digit's frame takes 15% to 80% of the height."""
    height, width = rng.integers(240, 640), rng.integers(640, 900)
    side = round(height * rng.uniform(0.15, 0.8))
    ink = Image.new("L", (width, height))
    place = int(rng.integers(width - side)), int(rng.integers(height - side))
    ink.paste(Image.fromarray(digit.squeeze()).resize((side, side)), place)
    cover = np.asarray(ink) / 255
    for row, column in rng.integers((height, width), size=(3, 2)):
        cover[row : row + 2, column : column + 2] = 1
    y, x = np.indices(cover.shape) / width
    light = 1 + rng.uniform(-0.25, 0.25) * x + rng.uniform(-0.25, 0.25) * y
    paper, pen = rng.uniform(130, 200), rng.uniform(10, 70)
    pixels = (paper + (pen - paper) * cover) * light + rng.normal(0, 4, cover.shape)
    image = Image.fromarray(pixels.clip(0, 255).astype("uint8")).convert("RGB")
    image.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def with_framing(run, framing):
    return dataclasses.replace(run, record=run.record | {"framing": framing})


def table():
    rows = read_rows(RESULTS / "digits.csv")
    cells = [[f"`{r['framing']}`", r["images"], f"{float(r['accuracy']):.1%}"] for r in rows]
    return markdown(["framing", "simulated photos", "right"], cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("digits.csv"), help="rows are appended")
    args = parser.parse_args()
    digits, rng = getattr(kc.load_data(args.mnist), args.split), np.random.default_rng(0)
    files = [photographed(each, rng) for each in digits.images[: args.count]]
    for framing in "stretch", "ink":
        found = with_framing(kc.load_run("entropy_capsnet_mnist"), framing).predict(files)
        accuracy = np.mean(found.scores.argmax(axis=1) == digits.labels[: args.count])
        row = {"framing": framing, "split": args.split, "images": len(files), "accuracy": accuracy}
        append_row(args.out, row)


if __name__ == "__main__":
    main()
