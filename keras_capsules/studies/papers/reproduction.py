"""Training the cells of the papers' tables, with a row of a CSV file for each run."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from keras_capsules._checks import check_choice
from keras_capsules.runs import Run
from keras_capsules.studies.papers import rotation
from keras_capsules.studies.papers.budgets import at_budget, planned_runs
from keras_capsules.studies.papers.cells import Cell, cells_of
from keras_capsules.studies.results import Result
from keras_capsules.studies.rows import Row, add_row, machine, packed_mistakes, read_rows
from keras_capsules.studies.running import run_once
from keras_capsules.studies.tables import markdown


def chosen_cells(tables: Sequence[str], rows: Sequence[str] = ()) -> list[Cell]:
    """The cells of those tables; with `rows`, only those of these names."""
    cells = [cell for table in tables for cell in cells_of(table)]
    for row in rows:
        check_choice("row", row, dict.fromkeys(cell.row for cell in cells))
    return [cell for cell in cells if not rows or cell.row in rows]


def runs_left(
    cells: Sequence[Cell], budget: str, seeds: Sequence[int], out: Path
) -> list[tuple[Cell, int]]:
    """The planned runs that are not in the file. Cells with the same arguments share theirs."""
    runs = (run for cell in cells for run in planned_runs(cell, budget))
    planned = {(cell.arguments(), seed): (cell, seed) for cell, seed in runs}.values()
    for seed in seeds:
        check_choice("seed", seed, sorted({seed for _, seed in planned}))
    return [
        (cell, seed)
        for cell, seed in planned
        if seed in (seeds or [seed]) and seed not in stored_runs(cell, out)
    ]


def run_cell(cell: Cell, seed: int, budget: str, runs: Path, out: Path, data: Path | None) -> None:
    """Train or resume in a folder of `runs`, and add the row. `data` holds `.npz` files."""

    def measure(run: Run) -> Row:
        report, turned = run.evaluate(), rotation.is_on_curve(cell, seed)
        return {
            "test_images": report.count,
            "wrong": packed_mistakes(report),
            "turned_errors": json.dumps(rotation.turned_errors(run)) if turned else None,
        }

    name = hashlib.sha256(cell.arguments().encode()).hexdigest()[:10]
    given = _from_files(cell, data) if data else cell
    record = run_once(
        given.data,
        runs / f"{cell.data}-{cell.model}-{name}-{seed}",
        seed,
        measure,
        model=cell.model,
        recipe=cell.recipe,
        preset=cell.preset,
        settings=given.settings,
    )
    copied = ("status", "steps", "seconds", "test_error", "mean_test_error", "test_images")
    row = {
        "arguments": cell.arguments(),
        "seed": seed,
        "budget": budget,
        **{key: record.get(key) for key in copied},
        "test_errors": json.dumps([round(each, 6) for each in record.get("last_test_errors", [])]),
        **{key: record.get(key) for key in ("wrong", "turned_errors")},
        "settings": json.dumps(record["settings"] | {"data": cell.data, "data_options": None}),
    }
    add_row(out, row | machine(record))


def _from_files(cell: Cell, folder: Path) -> Cell:
    if cell.data == "multimnist":
        return cell.changed({"data.digits": str(folder / "mnist.npz")})
    return cell._replace(data=str(folder / f"{cell.data}.npz"))


def stored_runs(cell: Cell, out: Path) -> dict[int, Row]:
    """A cell's rows of the file, by their seeds."""
    rows = read_rows(out, ("arguments", "seed", "status")) if out.exists() else []
    return {int(row["seed"]): row for row in rows if row["arguments"] == cell.arguments()}


def final_error(run: Row) -> float:
    """That of the last step; or under the recipes of "Reducing the dilution", its mean of 40."""
    averaged = run["mean_test_error"] and "--recipe sabour" in run["arguments"]
    return float(run["mean_test_error"] if averaged else run["test_error"])


def cell_result(cell: Cell, out: Path, figure: Callable[[Row], float] = final_error) -> Result:
    """Of a cell that has its budget's settings."""
    return Result.of([*stored_runs(cell, out).values()], figure=figure)


def cells_table(cells: Sequence[Cell], budget: str, out: Path) -> str:
    """Each cell's published error beside that of its stored runs."""
    results = ((cell, cell_result(at_budget(cell, budget), out)) for cell in cells)
    lines = ([cell.table, cell.row, cell.published_text, ours, ours.runs] for cell, ours in results)
    return markdown(["table", "row", "published", f"ours ({budget})", "seeds"], lines)
