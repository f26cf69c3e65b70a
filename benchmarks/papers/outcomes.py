"""The project's own stored runs of the papers' cells."""

from collections import defaultdict

from benchmarks.measure import RESULTS
from keras_capsules.studies.papers.budgets import at_budget
from keras_capsules.studies.papers.reproduction import cell_result, final_error, stored_runs
from keras_capsules.studies.rows import read_rows
from keras_capsules.studies.tables import markdown

REPRODUCTION = RESULTS / "reproduction.csv"


def finished_runs(cell, budget):
    runs = stored_runs(at_budget(cell, budget), REPRODUCTION).values()
    return [run for run in runs if run["status"] == "finished"]


def result(cell, budget, half=False, figure=final_error):
    return cell_result(at_budget(cell, budget, half), REPRODUCTION, figure)


def converged(cell, budget):
    """An annealed run's own curve always ends flat, so ask what its second half of steps bought."""
    full = result(cell, budget)
    if not full.errors or full.diverged:
        return False
    if budget != "short":
        return True
    half = result(cell, budget, half=True)
    return bool(half.errors) and half.mean - full.mean <= 2 * full.counting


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
