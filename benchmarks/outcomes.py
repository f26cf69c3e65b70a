"""What the stored runs of a cell come to."""

import base64
import math
import statistics
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks.budgets import at_budget
from benchmarks.measure import RESULTS, markdown, read_rows

REPRODUCTION = RESULTS / "reproduction.csv"


def stored_runs(cell, path=None):
    """A cell's rows of the CSV, by their seeds."""
    path = path or REPRODUCTION
    rows = read_rows(path) if path.exists() else []
    return {int(row["seed"]): row for row in rows if row["arguments"] == cell.arguments()}


def packed_mistakes(report):
    """Which test images a run got wrong, as short text, so that two runs can be paired."""
    wrong = (report.labels != report.predictions).any(axis=1)
    return base64.b64encode(zlib.compress(np.packbits(wrong).tobytes(), 9)).decode()


def mistakes(row):
    packed = np.frombuffer(zlib.decompress(base64.b64decode(row["wrong"])), "uint8")
    return np.unpackbits(packed, count=int(row["test_images"])).astype(bool)


class Result(NamedTuple):
    errors: list[float]
    """Of every seed that did not diverge."""
    diverged: int
    images: int

    @property
    def mean(self):
        return statistics.mean(self.errors)

    @property
    def counting(self):
        """The deviation that the size of the test set alone gives one run's error."""
        return math.sqrt(self.mean * (1 - self.mean) / self.images)

    @property
    def spread(self):
        return statistics.stdev(self.errors) if len(self.errors) > 1 else 0.0

    @property
    def standard_error(self):
        return max(self.spread, self.counting) / math.sqrt(len(self.errors))

    def __str__(self):
        words = [f"{self.mean:.2%}"] if self.errors else []
        words += [f"± {100 * self.spread:.2f}"] * (len(self.errors) > 1)
        words += [f"({self.diverged} diverged)"] * bool(self.diverged)
        return " ".join(words) or "not run"


def result(cell, budget, half=False):
    runs = stored_runs(at_budget(cell, budget, half)).values()
    good = [run for run in runs if run["status"] == "finished"]
    errors = [float(run["mean_test_error"] or run["test_error"]) for run in good]
    return Result(errors, len(runs) - len(good), int(good[0]["test_images"]) if good else 0)


def converged(cell, budget):
    """An annealed run's own curve always ends flat, so ask what its second half of steps bought."""
    full = result(cell, budget)
    if not full.errors or full.diverged:
        return False
    if budget == "paper":
        return True
    half = result(cell, budget, half=True)
    return bool(half.errors) and half.mean - full.mean <= 2 * full.counting


def machines():
    seconds = defaultdict(list)
    for row in read_rows(REPRODUCTION):
        precision = "bfloat16" if row["bfloat16"] == "True" else "float32"
        seconds[row["hardware"], precision].append(float(row["seconds"] or 0))
    rows = [[*key, len(each), f"{sum(each) / 3600:.1f}"] for key, each in seconds.items()]
    return markdown(["hardware", "convolutions in training", "runs", "their hours"], rows)
