"""The stored timings, as tables."""

from collections import defaultdict

from benchmarks.accuracy.runs import accuracy_runs
from benchmarks.measure import RESULTS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

MODES = ("train", "infer")


def timings(column="seconds"):
    """`[subject, size][batch, mode, variant]`. A later row replaces an earlier one."""
    found = defaultdict(dict)
    for row in read_rows(RESULTS / "speed.csv"):
        if row[column]:
            case = int(row["batch"]), row["mode"], row["variant"]
            found[row["subject"], row["size"]][case] = float(row[column])
    return found


def models(**options):
    return {key: each for key, each in timings(**options).items() if key[1] and "+" not in key[0]}


def ratio(times, batch, mode, slow, fast):
    return f"{times[batch, mode, slow] / times[batch, mode, fast]:.2f}x"


def model_speed():
    columns = ("images/s", "ratio", "in float32")
    header = ["model", "side", *(f"{mode}: {column}" for mode in MODES for column in columns)]
    rows = []
    for (name, size), times in models().items():
        rows.append([f"`{name}`", size])
        for mode in MODES:
            rows[-1] += [f"{128 / times[128, mode, 'accelerated']:,.0f}"]
            rows[-1] += [ratio(times, 128, mode, "literal", v) for v in ("accelerated", "float32")]
    return markdown(header, rows)


def against_plain():
    cases = [(batch, mode) for mode in MODES for batch in (1, 32, 128)]
    rows = [
        [f"`{name}`", size, *(ratio(times, *case, "plain", "accelerated") for case in cases)]
        for (name, size), times in models().items()
    ]
    return markdown(["model", "side", *(f"{mode} {batch}" for batch, mode in cases)], rows)


def memory():
    rows = [
        [f"`{name}`", size, *(f"{peaks[128, 'train', v]:,.0f}" for v in ("literal", "accelerated"))]
        for (name, size), peaks in models(column="peak_mb").items()
    ]
    return markdown(["model", "side", "literal, MB", "accelerated, MB"], rows)


def layer_speed():
    rows, peaks = [], timings("peak_mb")
    for (name, size), times in timings().items():
        if not size:
            ours = "accelerated" if (128, "train", "accelerated") in times else "plain"
            megabytes = (f"{peaks[name, size][128, 'train', v]:,.0f}" for v in ("literal", ours))
            ratios = (ratio(times, 128, mode, "literal", ours) for mode in MODES)
            rows.append([f"`{name}`", *ratios, *megabytes])
    return markdown(["layer", *MODES, "literal, MB", "ours, MB"], rows)


def frames_per_second():
    published = {
        "entropy_capsnet": (161, 152),
        "entropy_capsnet+decoder": (120, 113),
        "capsnet": (86, 84),
        "efficient_capsnet": (112, 108),
        "hvc_capsnet": (66, "none"),
    }
    times, rows = timings(), []
    for name, figures in published.items():
        rows.append([f"`{name}`"])
        for size, figure in zip(("28", "96"), figures, strict=True):
            rows[-1] += [figure, f"{1 / times[name, size][1, 'infer', 'accelerated']:,.0f}"]
    header = ["model", "MNIST: paper", "MNIST: ours", "smallNORB: paper", "smallNORB: ours"]
    return markdown(header, rows)


def folder_growth():
    keys = ("photos", "image_size", "epoch_seconds", "peak_mb", "seconds")
    header = [
        "photos",
        "decoded side",
        "second epoch, s",
        "peak memory, MB",
        "two epochs in all, s",
    ]
    return markdown(header, [[row[k] for k in keys] for row in read_rows(RESULTS / "folders.csv")])


def whole_path():
    phases, rows = ("pipeline", "scoring", "saving"), []
    for row in accuracy_runs("mnist"):
        parts = [float(row[f"{phase}_seconds"]) for phase in phases]
        share = f"{sum(parts) / float(row['seconds']):.1%}"
        rows.append([f"`{row['arguments']}`", row["seconds"], *(f"{s:.1f}" for s in parts), share])
    return markdown(["`keras-capsules train`", "start to exit, s", *phases, "their share"], rows)
