"""A comparison's rows as Markdown."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from keras_capsules.studies.results import Result
from keras_capsules.studies.rows import Row
from keras_capsules.studies.verdicts import LEVEL, Verdict, by_model, split_titles, verdicts


def table(rows: Sequence[Row], controls: Sequence[str] = ()) -> str:
    """Each model's errors, the verdict on each pair, and what must be said of runs and data."""
    parts = [errors_table(rows), verdicts_table(rows, controls), *_warnings(rows)]
    parts += [f"{each}\n" for each in dict.fromkeys(row["caveat"] for row in rows) if each]
    return "\n".join(filter(None, parts))


def errors_table(rows: Sequence[Row]) -> str:
    """A line for each model."""
    titles, lines = split_titles(rows), []
    for label, runs in by_model(rows).items():
        seconds = [float(run["seconds"]) for run in runs if run["seconds"]]
        time = f"{statistics.mean(seconds):,.0f}" if seconds else ""
        errors = (Result.of(runs, split) for split in titles)
        lines.append([_escaped(label), *errors, len(runs), f"{int(runs[0]['parameters']):,}", time])
    counts = " and ".join({f"{Result.of(rows, split).images:,}": None for split in titles})
    return (
        markdown(["model", *titles.values(), "seeds", "parameters", "seconds a run"], lines)
        + f"\nEach error is the mean ± the standard deviation over seeds, on {counts} images.\n"
    )


def verdicts_table(rows: Sequence[Row], controls: Sequence[str] = ()) -> str:
    """A line for each pair of models."""
    pairs: dict[tuple[str, str], list[str]] = {}
    for each in verdicts(rows, controls):
        pairs.setdefault((_escaped(each.first), _escaped(each.second)), []).append(_cell(each))
    if not pairs:
        return ""
    lines = ([*pair, *cells] for pair, cells in pairs.items())
    return markdown(["model", "against", *split_titles(rows).values()], lines) + (
        f"\nA winner needs p < {LEVEL}, in a paired test that allows for the seeds, the test "
        "images and the number of comparisons.\n"
    )


def markdown(header: Sequence[str], rows: Iterable[Iterable]) -> str:
    """A table whose cells are Markdown already."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _warnings(rows: Sequence[Row]) -> Iterator[str]:
    """Beating a model that has learned nothing proves little, so the table names any such model."""
    for label, runs in by_model(rows).items():
        for text, count in Counter(filter(None, (run.get("warning") for run in runs))).items():
            yield f"Warning for {_escaped(label)}, in {count} of {len(runs)} run(s): {text}\n"


def _cell(verdict: Verdict) -> str:
    figures = [] if verdict.gap is None else [f"{100 * verdict.gap:+.2f} points"]
    if verdict.p is not None:
        figures.append("p < 0.001" if verdict.p < 0.001 else f"p = {verdict.p:.2g}")
    return _escaped(verdict.words) + f" ({', '.join(figures)})" * bool(figures)


def _escaped(text: str) -> str:
    return re.sub(r"[\\|<>\[\]*`$&~]|\b_", r"\\\g<0>", text)
