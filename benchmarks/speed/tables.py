"""The stored timings, as tables."""

from collections import defaultdict

from benchmarks.measure import RESULTS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

MODES = ("train", "infer")


def timings():
    """`[subject, size][batch, mode, variant]`. A later row replaces an earlier one."""
    found = defaultdict(dict)
    for row in read_rows(RESULTS / "speed.csv"):
        case = int(row["batch"]), row["mode"], row["variant"]
        found[row["subject"], row["size"]][case] = float(row["seconds"])
    return found


def routers():
    prefix, found = "ConvCapsule-", timings()
    times = {name.removeprefix(prefix): each for (name, _), each in found.items() if prefix in name}
    rows = [
        [mode, *(f"{t[128, mode, 'literal'] / t[128, mode, 'plain']:.1f}x" for t in times.values())]
        for mode in MODES
    ]
    return markdown(["router", *(f"`{name}`" for name in times)], rows)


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
