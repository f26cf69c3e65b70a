"""The pretrained models' figures, and the trials that chose their recipes, as tables."""

import statistics
from collections import defaultdict

from benchmarks.cells import CELLS
from benchmarks.measure import RESULTS, markdown, read_rows
from keras_capsules.runs.folder import RunFolder
from keras_capsules.runs.pretrained import PRETRAINED

TITLES = {
    "entropy_capsnet_mnist": "MNIST",
    "entropy_compact_smallnorb": "smallNORB (ours on a JPEG copy)",
    "entropy_compact_cifar10": "CIFAR-10",
}


def summary():
    rows = []
    for name, title in TITLES.items():
        record = RunFolder(PRETRAINED / name).read_record()
        data = record["settings"]["data"]
        best = min(cell.published for cell in CELLS if cell.data == data and cell.published)
        link = f"[`{name}`](../keras_capsules/pretrained/{name}/CARD.md)"
        rows.append([link, title, f"{record['test_error']:.2%}", f"{best:.2f}%"])
    return markdown(["model", "data", "test error", "published"], rows)


def card(name):
    record = RunFolder(PRETRAINED / name).read_record()
    settings, error = record["settings"], record["test_error"]
    train, test = (int(settings["data_contents"][key].split()[0]) for key in ("train", "test"))
    command = f"keras-capsules train {settings['data']} --model {settings['model']} --recipe {name}"
    rows = [
        ["test error", f"{error:.2%} ({round(error * test):,} of {test:,})"],
        ["command", f"`{command}`"],
        ["training", f"{settings['recipe']['epochs']} epochs of {train:,} images"],
        ["time", f"{record['seconds'] / 60:.0f} minutes on a {record['hardware']}"],
        ["parameters", f"{int(settings['architecture'].split()[0]):,}"],
        ["input", f"{'x'.join(map(str, record['image_shape']))}, from 0 to 255"],
        ["classes", ", ".join(record["class_names"])],
    ]
    return markdown(["", ""], rows)


def search(data):
    """Each trial's validation error, under the settings that all the trials share."""
    trials = defaultdict(dict)
    for row in read_rows(RESULTS / "search.csv"):
        if row["data"] == data:
            trials[tuple(row["settings"].split())][row["instance"]] = float(row["validation_error"])
    shared = [word for word in next(iter(trials)) if all(word in each for each in trials)]
    instances = sorted({instance for each in trials.values() for instance in each} - {""})
    rows = []
    for words, errors in trials.items():
        own = " ".join(word for word in words if word not in shared)
        whole = len(errors) >= len(instances)
        rows.append([f"`{own}`" if own else "nothing"])
        rows[-1] += [f"{errors[each]:.2%}" if each in errors else "" for each in instances]
        rows[-1] += [f"{statistics.mean(errors.values()):.2%}" if whole else ""]
    header = ["added", *(f"toy {each}" for each in instances), "validation error"]
    command = " ".join(["python -m benchmarks.search", data, *shared])
    return f"```sh\n{command}\n```\n\n{markdown(header, rows)}"
