"""The trials on validation data, as tables."""

import json
import re
import statistics

from benchmarks.measure import RESULTS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

TOYS = ("4", "6", "7", "8", "9")

DENSE = "model.stem=entropy_compact --model=cnn --recipe=quick_compact"
UPRIGHT = "augment.scale=0 augment.rotation=0 augment.shear=0"

SHIFTED = f"epochs=6 {UPRIGHT} augment.shift=0.17"
MIXED = f"{SHIFTED} augment.mixup=0.2"
SMALLNORB = {
    "the pretrained model's recipe": f"epochs=6 {UPRIGHT}",
    "with changes of scale and angle": "epochs=6",
    "larger shifts": SHIFTED,
    "larger shifts, `pool`": f"{SHIFTED} model.pool=true",
    "larger shifts, `pool`, cutmix": f"{SHIFTED} model.pool=true augment.cutmix=1",
    "larger shifts, mixup": MIXED,
    "larger shifts, `pool`, mixup": f"{MIXED} model.pool=true",
    "the same for 18 epochs": f"{MIXED} model.pool=true".replace("epochs=6", "epochs=18"),
    "a dense head, with larger shifts, `pool` and mixup": (
        f"{MIXED} model.pool=true model.resize=48 model.standardize=true {DENSE}"
    ),
}

NARROW = (
    f"epochs=6 batch_size=128 augment.flip=true augment.pixel_shift=3 augment.shift=0 {UPRIGHT}"
)
LONG = f"{NARROW} model.width=64 precision=mixed_bfloat16".replace("epochs=6", "epochs=40")
CIFAR10 = {
    "the default stem": NARROW,
    "`width=64`": f"{NARROW} model.width=64",
    "`width=64` and `depth=2`": f"{NARROW} model.width=64 model.depth=2",
    "the default stem, `pool`": f"{NARROW} model.pool=true",
    "a dense head on the default stem": f"{NARROW} {DENSE} --preset=mnist",
    "a dense head on the default stem, `pool`": f"{NARROW} model.pool=true {DENSE} --preset=mnist",
    "40 epochs: `width=64` and `depth=2`": f"{LONG} model.depth=2",
    "40 epochs: the same, with cutmix": f"{LONG} model.depth=2 augment.cutmix=1",
    "40 epochs: `width=64`, `depth=3`, `residual`, `detail=32` and cutmix, as pretrained": (
        f"{LONG} model.depth=3 model.residual=true model.detail=32 augment.cutmix=1"
    ),
}

UNERASED = (
    "validation=0.8 epochs=24 batch_size=128 adamw_decay=0.05 model.normalize_ink=true "
    "augment.scale=0.2 augment.rotation=15 augment.shear=0.2"
)
ERASED = f"{UNERASED} augment.erase=0.3"
MNIST = {
    "the pretrained model's recipe": ERASED,
    "without erased patches": UNERASED,
    "with the paper's uncentred children": f"{ERASED} model.center=false",
    "with mixup": f"{ERASED} augment.mixup=0.2",
}

CONSTANT = "validation=0.8 epochs=6 --recipe=entropy_voting"
FALLING = f"{CONSTANT} schedule=cosine warmup=0.02"
AUGMENTED = f"{FALLING} augment.scale=0.2 augment.shift=0.2 augment.shear=0.2"
READINGS = {
    "our readings, at the paper's constant rate": CONSTANT,
    "our readings": FALLING,
    "Eq. 10 as printed": f"{FALLING} model.moments=printed",
    "ε = 0.02": f"{FALLING} model.epsilon=0.02",
    "centred children": f"{FALLING} model.center=true",
    "filters of 16, 32, 64 and 128 with kernels of 3, 7, 7 and 7, which also make 604K": (
        f"{FALLING} model.filters=[16,32,64,128] model.kernels=[3,7,7,7]"
    ),
    "a dense head": f"{FALLING} --model=cnn",
    "augmented, with turns of up to 20° (our reading)": f"{AUGMENTED} augment.rotation=20",
    "augmented, with turns of up to 20% of a circle": f"{AUGMENTED} augment.rotation=72",
}

HALF_SIZE = (
    "epochs=1 schedule=cosine warmup=0.02 model.resize=48 "
    "--model=entropy_capsnet --recipe=entropy_voting"
)
CAMERAS = {
    "one camera": f"{HALF_SIZE} data.cameras=1",
    "two cameras (our reading)": f"{HALF_SIZE} data.cameras=2",
}


def errors(data, settings):
    """The error of each trial with just those settings, in any order, by its held-out toy."""
    return {
        row["instance"]: float(row["validation_error"])
        for row in read_rows(RESULTS / "search.csv")
        if (row["data"], {*row["settings"].split()}) == (data, {*settings.split()})
    }


def single(data, trials):
    rows = ([label, f"{errors(data, settings)['']:.2%}"] for label, settings in trials.items())
    return markdown(["trial", "validation error"], rows)


def mnist():
    return single("mnist", MNIST)


def cifar10():
    return single("cifar10", CIFAR10)


def readings():
    return single("mnist", READINGS)


def lengths():
    """Of CapsNet's children before their activation, and how many the routing singles out."""
    rows = []
    for row in read_rows(RESULTS / "search.csv"):
        if found := json.loads(row["lengths"] or "{}"):
            activation = re.search(r"primary_activation=(\w+)", row["settings"])[1]
            figures = (f"{found[key]:.1f}" for key in ("median_length", "longest"))
            rows.append([activation, f"{int(row['steps']):,}", *figures, found["decided"]])
    header = ["activation", "steps", "median length", "an image's longest, on average"]
    return markdown([*header, "children with a coupling above 0.15"], rows)


def smallnorb():
    return by_toy(SMALLNORB)


def cameras():
    return by_toy(CAMERAS)


def by_toy(trials):
    rows = []
    for label, settings in trials.items():
        each = [*map(errors("smallnorb", settings).__getitem__, TOYS)]
        rows.append([label, *(f"{error:.1%}" for error in (statistics.mean(each), *each))])
    return markdown(["trial", "mean", *(f"toy {toy}" for toy in TOYS)], rows)
