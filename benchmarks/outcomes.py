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


def finished_runs(cell, budget, half=False):
    runs = stored_runs(at_budget(cell, budget, half)).values()
    return [run for run in runs if run["status"] == "finished"]


def final_error(run):
    """That of the last step; or under the recipes of "Reducing the dilution", its mean of 40."""
    averaged = run["mean_test_error"] and "--recipe sabour" in run["arguments"]
    return float(run["mean_test_error"] if averaged else run["test_error"])


def result(cell, budget, half=False, figure=final_error):
    good, runs = finished_runs(cell, budget, half), stored_runs(at_budget(cell, budget, half))
    images = int(good[0]["test_images"]) if good else 0
    return Result([figure(run) for run in good], len(runs) - len(good), images)


def converged(cell, budget):
    """An annealed run's own curve always ends flat, so ask what its second half of steps bought."""
    full = result(cell, budget)
    if not full.errors or full.diverged:
        return False
    if budget != "short":
        return True
    half = result(cell, budget, half=True)
    return bool(half.errors) and half.mean - full.mean <= 2 * full.counting


def paired_p_value(first, second):
    """McNemar's exact test, on the images that just one of two runs gets wrong.

    >>> paired_p_value(np.ones(5, bool), np.zeros(5, bool))
    0.0625
    """
    fewer, more = sorted([int((first & ~second).sum()), int((second & ~first).sum())])
    tail = sum(math.comb(fewer + more, count) for count in range(fewer + 1))
    return min(2 * tail / 2 ** (fewer + more), 1.0)


def machines():
    seconds = defaultdict(list)
    for row in read_rows(REPRODUCTION):
        precision = "bfloat16" if row["bfloat16"] == "True" else "float32"
        precision = "TensorFloat-32" if row["hardware"].startswith("GPU") else precision
        key = row["budget"], row["hardware"], row["backend"], precision
        seconds[key].append(float(row["seconds"] or 0))
    rows = [[*key, len(each), f"{sum(each) / 3600:.1f}"] for key, each in seconds.items()]
    header = ["budget", "hardware", "backend", "convolutions in training", "runs", "their hours"]
    return markdown(header, rows)
