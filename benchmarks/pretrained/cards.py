"""The pretrained models' figures, as tables."""

from benchmarks.papers.cells import CELLS
from keras_capsules.runs.folder import RunFolder
from keras_capsules.runs.pretrained import PRETRAINED
from keras_capsules.studies.tables import markdown

TITLES = {
    "entropy_capsnet_mnist": "MNIST",
    "entropy_compact_smallnorb": "smallNORB (ours on a JPEG copy)",
    "entropy_compact_cifar10": "CIFAR-10",
}


def control(record):
    """The error of the same stem and recipe under a dense head."""
    return f"{record['control_test_error']:.2%}"


def summary():
    rows = []
    for name, title in TITLES.items():
        record = RunFolder(PRETRAINED / name).read_record()
        data = record["settings"]["data"]
        best = min(cell.published for cell in CELLS if cell.data == data and cell.published)
        link = f"[`{name}`](../keras_capsules/pretrained/{name}/CARD.md)"
        rows.append([link, title, f"{record['test_error']:.2%}", control(record), f"{best:.2f}%"])
    return markdown(["model", "data", "test error", "with a dense head", "published"], rows)


def card(name):
    record = RunFolder(PRETRAINED / name).read_record()
    settings, error = record["settings"], record["test_error"]
    train, test = (int(settings["data_contents"][key].split()[0]) for key in ("train", "test"))
    command = f"keras-capsules train {settings['data']} --model {settings['model']} --recipe {name}"
    if (precision := settings["recipe"]["precision"]) != "float32":
        command += f" --set precision={precision}"
    rows = [
        ["test error", f"{error:.2%} ({round(error * test):,} of {test:,})"],
        ["with a dense head", control(record)],
        ["command", f"`{command}`"],
        ["training", f"{settings['recipe']['epochs']} epochs of {train:,} images"],
        ["time", f"{record['seconds'] / 60:.0f} minutes on a {record['hardware']}"],
        ["backend", record["versions"]["backend"]],
        ["parameters", f"{int(settings['architecture'].split()[0]):,}"],
        ["input", f"{'x'.join(map(str, record['image_shape']))}, from 0 to 255"],
        ["classes", ", ".join(record["class_names"])],
    ]
    return markdown(["", ""], rows)
