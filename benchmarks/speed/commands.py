"""Time each command from start to exit, on a small and a large input.

python -m benchmarks.speed.commands FOLDER --out commands.csv

The inputs are made in FOLDER the first time: files of noisy digits, synthetic photos of 12
megapixels, and a run of `entropy_photo` on other such photos.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.measure import LAUNCHER, RESULTS, append_row
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

DIGITS, PAIR = "entropy_capsnet_mnist", "--model entropy_compact --model pooled_cnn --seeds 2"
COMMANDS = {
    ("start", "`import tensorflow`"): None,
    ("start", "`--help`"): "--help",
    ("predict", "one digit"): f"predict {DIGITS} one.png",
    ("predict", "10,000 digits"): f"predict {DIGITS} many",
    ("predict", "100 photos"): "predict run photos",
    ("evaluate", "100 digits"): f"evaluate {DIGITS} few",
    ("evaluate", "10,000 digits"): f"evaluate {DIGITS} many",
    ("evaluate", "100 photos"): "evaluate run photos",
    ("explain", "one digit"): f"explain {DIGITS} one.png --out out",
    ("explain", "100 photos"): "explain run photos --out out",
    ("export", "the digits' model"): f"export {DIGITS} --format savedmodel --out out",
    ("export", "the photo model"): "export run --format savedmodel --out out",
    ("compare", "four runs on 100 digits"): f"compare few {PAIR} --epochs 1 --out out",
    ("compare", "four runs on 10,000 digits"): f"compare many {PAIR} --epochs 1 --out out",
}


def write_inputs(root):
    rng, digits = np.random.default_rng(0), kc.load_data().train

    def save(image, *parts):
        (path := root.joinpath(*map(str, parts))).parent.mkdir(parents=True, exist_ok=True)
        image.save(path)

    for folder, count in ("few", 100), ("many", 10_000):
        for number, row in enumerate(rng.integers(len(digits), size=count)):
            pixels = np.maximum(digits.images[row, :, :, 0], rng.integers(0, 40, (28, 28)))
            digit = Image.fromarray(pixels.astype("uint8"))
            save(digit, folder, digits.labels[row], f"{number}.png")
    save(digit, "one.png")
    for folder, count in ("learnt", 20), ("photos", 100):
        for number in range(count):
            coarse = Image.fromarray(rng.integers(0, 256, (300, 400, 3), "uint8"))
            save(coarse.resize((4000, 3000)), folder, number % 2, f"{number}.jpg")
    kc.train(root / "learnt", out=root / "run")


def seconds_of(arguments, root):
    words = [LAUNCHER, *shlex.split(arguments)] if arguments else ["-c", "import tensorflow"]
    shutil.rmtree(root / "out", ignore_errors=True)
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=root, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def table():
    found = {(row["command"], row["input"]): row for row in read_rows(RESULTS / "commands.csv")}
    lines = {}
    for (command, given), row in found.items():
        seconds = float(row["seconds"])
        lines.setdefault(command, []).append(f"{given} {seconds:.{1 + (seconds < 1)}f}")
    return markdown(["command", "seconds"], [[key, "; ".join(each)] for key, each in lines.items()])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one, or one that this command made")
    parser.add_argument("--only", nargs="+", choices=sorted({each for each, _ in COMMANDS}))
    parser.add_argument("--out", type=Path, default=Path("commands.csv"), help="rows are appended")
    args = parser.parse_args(argv)
    if not (args.folder / "learnt").exists():
        args.folder.mkdir()
        write_inputs(args.folder)
    for (command, given), arguments in COMMANDS.items():
        if command in (args.only or [command]):
            seconds = round(seconds_of(arguments, args.folder), 2)
            append_row(args.out, {"command": command, "input": given, "seconds": seconds})
            print(command, given, seconds, flush=True)


if __name__ == "__main__":
    main()
