"""What a run tells its user."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from keras_capsules.runs.summary import clock

LOG_SECONDS = 10


class Display(Progress):
    """A bar on a terminal, and one line for each evaluation anywhere."""

    def __init__(self, verbose: bool) -> None:
        console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        console.quiet = not verbose
        bar = MofNCompleteColumn(), BarColumn(), TimeRemainingColumn()
        columns = "{task.description}", *bar, "left"
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self.task = self.add_task("step", total=None, visible=False)

    def say(self, text: str) -> None:
        self.console.print(text)

    def notes(self, notes: Iterable[str]) -> None:
        """What the user must hear even from a quiet run."""
        for note in notes:
            if self.console.quiet:
                warnings.warn(note, stacklevel=3)
            self.say(f"Note: {note}")

    def step(self, step: int, total: int) -> None:
        self.update(self.task, completed=step, total=total, visible=True)

    @contextlib.contextmanager
    def counting(self, name: str, total: int) -> Iterator[Callable[[int], None]]:
        """A bar of its own, and a function that moves it. A log gets a line now and then."""
        task, said = self.add_task(name, total=total), time.monotonic()

        def show(done: int) -> None:
            nonlocal said
            self.update(task, completed=done)
            if self.disable and time.monotonic() > said + LOG_SECONDS:
                said, left = time.monotonic(), self.tasks[-1].time_remaining or 0
                self.say(f"{name} {done / total:.0%}  {clock(left)} left")

        yield show
        self.remove_task(task)

    def evaluation(self, row: Mapping[str, float], total_steps: int, seconds_left: float) -> None:
        parts = [f"epoch {row['epoch']:<4g} step {row['step']}/{total_steps}"]
        parts.append(f"loss {row['loss']:.4f}")
        if "validation_error" in row:
            parts.append(f"validation error {row['validation_error']:.2%}")
        self.say("  ".join([*parts, f"{clock(seconds_left)} left"]))
