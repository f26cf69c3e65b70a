"""Familiarity, calibration, the agreement of exports, and memory, for runs of `entropy_photo`.

python -m benchmarks.photos.checks familiarity cifar10.npz --out photo_checks.csv
python -m benchmarks.photos.checks calibration ants_and_bees/ --out photo_checks.csv
python -m benchmarks.photos.checks exports ants_and_bees/ --out photo_checks.csv
python -m benchmarks.photos.checks memory 20000 --out photo_checks.csv
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import keras_capsules as kc
from benchmarks.measure import RESULTS, append_row, timed_train
from benchmarks.photos.runs import write_cifar10
from benchmarks.speed.folders import write_photos
from keras_capsules.runs.formats import FORMATS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown
from keras_capsules.tasks.calibration import calibration_error


def familiarity(source, scratch):
    folder = write_cifar10(source, scratch / "photos", 500)
    (folder / "test").rename(test := scratch / "test")
    run = kc.train(folder, out=scratch / "run", settings={"data.classes": [0, 1, 2, 3, 4]})
    found = run.predict(sorted(test.iterdir())).familiarity
    seen, unseen = found[:500, None], found[500:]
    area = np.mean((seen > unseen) + (seen == unseen) / 2)
    yield (
        "AUROC of familiarity: CIFAR-10's first five classes against the unseen five",
        f"{area:.3f}",
    )


def calibration(folder, scratch):
    """What chance alone gives: each answer is drawn to be right as often as its score says."""
    run = kc.train(folder, out=scratch / "run")
    sure = run.predict(Path(folder, "test")).scores.max(axis=1)
    draws = np.random.default_rng(0).random((1000, len(sure))) < sure
    errors = [calibration_error(sure, right) for right in draws]
    low, high = np.quantile(errors, [0.05, 0.95])
    yield (
        f"Calibration error on {len(sure)} test photos if the scores were exactly right",
        f"{np.mean(errors):.1%}; from {low:.1%} to {high:.1%} in nine of ten draws",
    )


def exports(folder, scratch):
    """The photos are the test split's, and as many training photos as make 200."""
    run = kc.train(folder, out=scratch / "run")
    files = [*sorted(Path(folder).glob("test/*/*")), *sorted(Path(folder).glob("train/*/*"))][:200]
    expected = run.predict(files).scores.argmax(axis=1)
    for name, pixels in zip(FORMATS, ("float32", "uint8", "uint8"), strict=True):
        kc.export_model(run, scratch / name, name, pixels=pixels)
        predict = FORMATS[name].load(scratch / name)
        given = (np.asarray(Image.open(file).convert("RGB"), pixels)[None] for file in files)
        same = np.sum([predict(each).argmax() for each in given] == expected)
        check = (
            f"Photos at their own size that the {name} export ({pixels}) labels as `predict` does"
        )
        yield check, f"{same} of {len(files)}"


def memory(count, scratch):
    write_photos(scratch / "photos", int(count))
    peak = timed_train(["photos"], scratch).peak_mb
    yield f"Peak memory of `train` on {int(count):,} generated 224x224 JPEG files", f"{peak:,} MB"


def table():
    rows = read_rows(RESULTS / "photo_checks.csv")
    return markdown(["check", "result"], [[row["check"], row["result"]] for row in rows])


def main():
    checks = {each.__name__: each for each in (familiarity, calibration, exports, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, default=Path("photo_checks.csv"), help="is appended to")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for check, result in checks[args.check](args.data, Path(scratch)):
            append_row(args.out, {"check": check, "result": result})


if __name__ == "__main__":
    main()
