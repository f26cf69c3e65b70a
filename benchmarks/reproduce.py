"""Train the cells of the papers' tables, append each run to a CSV, and update the docs.

python -m benchmarks.reproduce entropy-1-mnist --budget short

Runs that are in the CSV are skipped, and broken ones are resumed.
"""

import argparse
import hashlib
import json
from pathlib import Path

import keras

import keras_capsules as kc
from benchmarks import report, rotation
from benchmarks.budgets import BUDGETS, SHORT, planned_runs
from benchmarks.cells import cells_of
from benchmarks.measure import append_row
from benchmarks.outcomes import REPRODUCTION, packed_mistakes, stored_runs
from keras_capsules.runs.folder import RunFolder


def from_files(cell, folder):
    """The cell, with its data set read from an `.npz` in that folder."""
    if cell.data == "multimnist":
        return cell.changed({"data.digits": str(folder / "mnist.npz")})
    return cell._replace(data=str(folder / f"{cell.data}.npz"))


def run_cell(cell, seed, args):
    """Train, and append the CSV's row. A run that diverges is a result too."""
    name = hashlib.sha256(cell.arguments().encode()).hexdigest()[:10]
    out = args.runs / f"{cell.data}-{cell.model}-{name}-{seed}"
    given, run = from_files(cell, args.data) if args.data else cell, None
    try:
        options = {"preset": cell.preset, "settings": given.settings, "resume": True}
        run = kc.train(given.data, cell.model, cell.recipe, out, seed, **options)
    except kc.TrainingDiverged as error:
        print(error)
    record = RunFolder(out).read_record()
    scored = run and run.evaluate()
    turned = run and rotation.is_on_curve(cell, seed)
    row = {
        "arguments": cell.arguments(),
        "seed": seed,
        "budget": args.budget,
        **{key: record.get(key) for key in ("status", "steps", "seconds")},
        **{key: record.get(key) for key in ("test_error", "mean_test_error")},
        "test_images": scored and scored.count,
        "test_errors": json.dumps([round(each, 6) for each in record.get("last_test_errors", [])]),
        "wrong": packed_mistakes(scored) if scored and args.budget != "short" else None,
        "turned_errors": json.dumps(rotation.turned_errors(run)) if turned else None,
        "settings": json.dumps(record["settings"] | {"data": cell.data, "data_options": None}),
    }
    append_row(args.out, row, record)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=SHORT, metavar="TABLE", help=", ".join(SHORT))
    parser.add_argument("--budget", choices=BUDGETS, default="short")
    parser.add_argument("--rows", nargs="+", metavar="ROW", help="only these, by their full names")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="only these")
    parser.add_argument("--list", action="store_true", help="only print the commands left to run")
    parser.add_argument("--data", type=Path, help="a folder of mnist.npz and so on, not a download")
    parser.add_argument("--runs", type=Path, default=Path("runs/reproduction"))
    parser.add_argument("--out", type=Path, default=REPRODUCTION, help="the CSV")
    args = parser.parse_args(argv)

    cells = [cell for table in args.tables for cell in cells_of(table)]
    if unknown := set(args.rows or ()) - (rows := {cell.row for cell in cells}):
        parser.error(f"No row {min(unknown)!r}. Choose from {sorted(rows)}.")
    planned = {}
    for cell in cells:
        if not args.rows or cell.row in args.rows:
            for each, seed in planned_runs(cell, args.budget):
                planned.setdefault((each.arguments(), seed), each)
    for (arguments, seed), cell in planned.items():
        if seed in stored_runs(cell, args.out) or seed not in (args.seeds or [seed]):
            continue
        print(f"keras-capsules train {arguments} --seed {seed}", flush=True)
        if not args.list:
            run_cell(cell, seed, args)
            keras.utils.clear_session()
            if args.out == REPRODUCTION:
                report.main()


if __name__ == "__main__":
    main()
