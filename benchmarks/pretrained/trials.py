"""The trials on validation data that `benchmarks.pretrained.search` stored, as tables."""

import json
import statistics
from collections import defaultdict

from benchmarks.measure import RESULTS
from keras_capsules.studies import read_rows
from keras_capsules.studies.tables import markdown

LENGTHS = {
    "median_length": "median length",
    "longest": "longest in an image",
    "median_activation": "median activation",
    "highest_activation": "highest in an image",
    "decided": "capsules with a coupling above 0.15",
}


def table(study):
    """Each trial's validation error, under the command with what all the trials share."""
    trials = defaultdict(dict)
    for row in read_rows(RESULTS / "search.csv"):
        if row["study"] == study:
            trials[tuple(row["settings"].split())][row["instance"]], data = row, row["data"]
    shared = [word for word in next(iter(trials)) if all(word in each for each in trials)]
    toys = sorted({instance for each in trials.values() for instance in each} - {""})
    rows = []
    for words, runs in trials.items():
        own = " ".join(word for word in words if word not in shared)
        errors = {toy: float(run["validation_error"]) for toy, run in runs.items()}
        lengths = json.loads(next(iter(runs.values()))["lengths"] or "{}")
        rows.append([f"`{own}`" if own else "nothing", *(f"{v:.3g}" for v in lengths.values())])
        rows[-1] += [f"{errors[toy]:.2%}" if toy in errors else "" for toy in toys]
        rows[-1] += [f"{statistics.mean(errors.values()):.2%}" if len(errors) >= len(toys) else ""]
    header = ["added", *map(LENGTHS.get, lengths), *(f"toy {toy}" for toy in toys)]
    settings_first = sorted(shared, key=lambda word: word.startswith("--"))
    command = " ".join(["python -m benchmarks.pretrained.search", data, *settings_first])
    return f"```sh\n{command}\n```\n\n{markdown([*header, 'validation error'], rows)}"
