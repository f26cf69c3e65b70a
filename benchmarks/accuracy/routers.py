"""Every router beside its controls, on one trunk and recipe, on a test of novel images.

python -m benchmarks.accuracy.routers elevation --set data.toys=smallnorb.npz
python -m benchmarks.accuracy.routers affine --set data.digits=mnist.npz

It resumes, and copies the comparison's rows and plot into the repository.
"""

import argparse
import shutil
from pathlib import Path

import keras_capsules as kc
from benchmarks.measure import RESULTS
from keras_capsules import studies
from keras_capsules.cli.parser import parse_setting
from keras_capsules.layers.routers import ROUTERS
from keras_capsules.studies.tables import errors_table

MODELS = {
    **{name: {"model": "sr_capsnet", "model.routing": name} for name in [*ROUTERS, "entropy"]},
    "pooled CNN": {"model": "pooled_cnn"},
}
CONTROLS = ["uniform", "pooled CNN"]
STUDIES = {
    "elevation": (
        "smallnorb_elevation",
        {"epochs": 20, "augment": kc.Augmentation(random_crop=True, brightness=24, contrast=0.3)},
    ),
    "affine": ("mnist_affine", {"epochs": 2, "augment": None, "model.width": 8}),
}
NARROWER = {"affine": {"model.num_types": 8}}
IMAGES = Path(__file__).parents[2] / "docs" / "images"


def table(study):
    """Each model's errors, and only those verdicts that name a winner."""
    rows = studies.read_rows(RESULTS / f"routers_{study}.csv")
    verdicts, images = studies.verdicts(rows, CONTROLS), {"test": "familiar", "novel": "novel"}
    lines = [
        f"- On {images[each.split]} images, **{each.winner}** beats "
        f"**{each.second if each.winner == each.first else each.first}** (p = {each.p:.2g}).\n"
        for each in verdicts
        if each.winner
    ]
    close = f"All {len(verdicts)} comparisons with the controls are too close to call"
    ending = f", except these:\n\n{''.join(lines)}" if lines else ".\n"
    return f"{errors_table(rows)}\n{close}{ending}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", type=Path, default=Path("runs/routers"))
    args = parser.parse_args()
    data, settings = STUDIES[args.study]
    options = {"recipe": "quick_sr", "settings": settings | dict(args.set), "controls": CONTROLS}
    types = NARROWER.get(args.study, {})
    models = {
        label: each | types if "model.routing" in each else each for label, each in MODELS.items()
    }
    found = kc.compare(data, models, args.seeds, args.runs / args.study, **options)
    shutil.copy(found.path / "results.csv", RESULTS / f"routers_{args.study}.csv")
    shutil.copy(found.path / "errors.png", IMAGES / f"routers_{args.study}.png")


if __name__ == "__main__":
    main()
