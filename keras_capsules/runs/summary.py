"""A finished run's record in a few lines."""

import datetime
from collections.abc import Iterator, Mapping
from typing import Any

from keras_capsules.tasks import Report


def summary(record: Mapping[str, Any], path: object) -> Iterator[str]:
    """Each error with its split and its count, then what the user should know."""
    if record["status"] != "finished":
        yield f"Training did not finish ({record['status']}). Its last good model is in {path}"
        return
    if record.get("last_step", record["steps"]) < record["steps"]:
        yield f"Stopped early, at step {record['last_step']} of {record['steps']}."
    if step := record.get("best_step"):
        yield f"The model is that of step {step}, which had the lowest validation loss."
    test = "Test" if record.get("novel_error") is None else "Familiar test"
    for split, title in {"validation": "Validation", "test": test, "novel": "Novel test"}.items():
        if (error := record.get(f"{split}_error")) is not None:
            counts = record.get("scored", {}).get(split)
            on = " ({images:,} scored, {left_out:,} left out)".format(**counts) if counts else ""
            yield f"{title} error: {error:.2%}{on}"
    if caveat := record.get("caveat"):
        yield caveat
    if (gap := record.get("calibration_error")) is not None:
        yield f"Calibration error on the test images: {gap:.2%}"
    if errors := record["last_test_errors"]:
        mean = record["mean_test_error"]
        yield f"Mean test error of the last {len(errors)} evaluation(s): {mean:.2%}"
    yield from (f"Warning: {warning}" for warning in record["warnings"])
    yield f"Trained in {clock(record['seconds'])}. The run is in {path}"


def warnings_about(report: Report) -> list[str]:
    """Says if a model has learned nothing."""
    if report.constant:
        split = report.split
        return [f"The model's predictions are constant: every {split} image gets the same class."]
    if 1 - report.error <= report.majority_baseline < 1:
        return ["The model is no better than always answering with the most common class."]
    return []


def clock(seconds: float) -> str:
    """
    >>> clock(75), clock(3700)
    ('1:15', '1:01:40')
    """
    return str(datetime.timedelta(seconds=round(seconds))).removeprefix("0:").removeprefix("0")
