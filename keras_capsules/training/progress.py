"""What a run tells its user."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn


class Display(Progress):
    """A bar on a terminal, and one line for each evaluation anywhere."""

    def __init__(self, verbose: bool) -> None:
        console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        console.quiet = not verbose
        columns = ("step", MofNCompleteColumn(), BarColumn(), TimeRemainingColumn(), "left")
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self.task = self.add_task("", total=None)

    def say(self, text: str) -> None:
        self.console.print(text)

    def step(self, step: int, total: int) -> None:
        self.update(self.task, completed=step, total=total)

    def evaluation(self, row: Mapping[str, float], total_steps: int, seconds_left: float) -> None:
        parts = [f"epoch {row['epoch']:<4g} step {row['step']}/{total_steps}"]
        parts.append(f"loss {row['loss']:.4f}")
        if "validation_error" in row:
            parts.append(f"validation error {row['validation_error']:.2%}")
        self.say("  ".join([*parts, f"{clock(seconds_left)} left"]))

    def summary(self, record: Mapping[str, Any], path: object) -> None:
        for split in ("validation", "test"):
            if (error := record[f"{split}_error"]) is not None:
                self.say(f"{split.capitalize()} error: {error:.2%}")
        if errors := record["last_test_errors"]:
            mean = record["mean_test_error"]
            self.say(f"Mean test error of the last {len(errors)} evaluation(s): {mean:.2%}")
        for warning in record["warnings"]:
            self.say(f"Warning: {warning}")
        self.say(f"Trained in {clock(record['seconds'])}. The run is in {path}")


def clock(seconds: float) -> str:
    """
    >>> clock(75), clock(3700)
    ('1:15', '1:01:40')
    """
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
