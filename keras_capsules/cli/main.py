"""What each command does with its arguments."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_capsules._files import csv_writer, write_table
from keras_capsules.analysis import explain
from keras_capsules.cli.parser import parse_arguments
from keras_capsules.data.splits import evenly_spread
from keras_capsules.runs import export_int8, export_model, load_run
from keras_capsules.runs.familiarity import UNFAMILIAR
from keras_capsules.runs.folder import GALLERY
from keras_capsules.studies import compare
from keras_capsules.studies.contenders import check_distinct
from keras_capsules.studies.papers import reproduction
from keras_capsules.tasks.targets import answer_scores, answers
from keras_capsules.training import train

MAX_EXPLAINED = 2000
MISTAKES = ("path", "label", "predicted", "score")

FLAGS = {
    "`out`": "--out",
    "`data`": "--data",
    "`path`": "--out",
    "`overwrite=True`": "--overwrite",
    "`resume=True`": "--resume",
    "`start_from`": "--from",
    "`split`": "--split",
    "`seeds`": "--seeds",
    "`data_dir`": "--data-dir",
    "`image_size`": "--image-size",
    '`model="entropy_compact"`': "--model entropy_compact",
    "`backbone=FOLDER`": "--set model.backbone=FOLDER",
    "set the data option `nested` to true": "add --set data.nested=true",
}
"""The library's errors name Python arguments, for which the command has these."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    args = parse_arguments(argv)
    try:
        COMMANDS[args.command](args)
    except KeyboardInterrupt as error:
        _complain("Interrupted.", error)
        return 130
    except BrokenPipeError:  # such as `predict | head`
        return 1
    except (
        ValueError,
        OSError,
        RuntimeError,
        ImportError,
        MemoryError,
        FloatingPointError,
    ) as error:
        _complain(f"error: {error}", error)
        return 1
    return 0


def _complain(message: str, error: BaseException) -> None:
    text = " ".join(map(str.strip, [*message.splitlines(), *getattr(error, "__notes__", ())]))
    for argument, flag in FLAGS.items():
        text = text.replace(argument, flag)
    print(text, file=sys.stderr)


def _settings(args: Namespace) -> dict[str, Any]:
    flags = {
        "epochs": args.epochs,
        "steps": args.steps,
        "patience": args.patience,
        "data.image_size": args.image_size,
        "data.data_dir": args.data_dir,
    }
    return dict(args.set) | {key: flags[key] for key in flags if flags[key] is not None}


def _train(args: Namespace) -> None:
    train(
        args.data,
        args.model,
        args.recipe,
        args.out,
        args.seed,
        preset=args.preset,
        settings=_settings(args),
        start_from=args.start_from,
        resume=args.resume,
        overwrite=args.overwrite,
    )


def _evaluate(args: Namespace) -> None:
    options = {key: getattr(args, key) for key in ("data_dir", "split") if getattr(args, key)}
    if args.mistakes:
        _check_mistakes_file(args.mistakes)
    print(report := load_run(args.run).evaluate(args.data, **options))
    if args.mistakes:
        args.mistakes.parent.mkdir(parents=True, exist_ok=True)
        write_table(args.mistakes, MISTAKES, report.mistake_rows())


def _check_mistakes_file(path: Path) -> None:
    header = f"{','.join(MISTAKES)}\n".encode()
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(header)):
        raise FileExistsError(f"{path} exists and is not a list of mistakes. Give another file.")


def _predict(args: Namespace) -> None:
    run = load_run(args.run)
    if args.familiarity and not run.gallery:
        raise ValueError(
            f"{args.run} has no {GALLERY}, which --familiarity needs. Train entropy_photo."
        )
    found = run.predict(args.paths)
    columns = {"score": answer_scores(found.scores, answers(found.scores, run.multi_label))}
    if args.all_scores:
        columns |= {f"score_{name}": found.scores[:, n] for n, name in enumerate(run.class_names)}
    if found.familiarity is not None and args.familiarity:
        columns["familiarity"] = found.familiarity
    write = csv_writer(sys.stdout)
    write(["path", "label", *columns])
    for path, label, *values in zip(found.paths, found.labels, *columns.values(), strict=True):
        write([path, label, *(round(float(value), 6) for value in values)])
    if (
        run.gallery
        and found.familiarity is not None
        and (count := (found.familiarity < UNFAMILIAR).sum())
    ):
        print(
            f"{count:,} of {len(found.labels):,} images are unlike the training images: their "
            f"--familiarity is below {UNFAMILIAR}. About {run.gallery.false_alarms:.0%} of "
            "ordinary images fall that low by chance.",
            file=sys.stderr,
        )


def _export(args: Namespace) -> None:
    run = load_run(args.run)
    options = {"format": args.format, "overwrite": args.overwrite, "pixels": args.pixels}
    if args.int8:
        print(f"Wrote {args.out}: {export_int8(run, args.out, data=args.data, **options)}.")
    else:
        difference = export_model(run, args.out, accelerate=not args.plain, **options)
        print(f"Wrote {args.out}. In its own runtime it matches the model to {difference:.1e}.")
    if run.framing == "ink":
        print("Note: the export does not crop to the ink. Decode files with `run.pixels` first.")


def _explain(args: Namespace) -> None:
    run = load_run(args.run)
    others = {path: load_run(path).model for path in args.compare}
    if args.paths:
        images, labels = run.pixels(args.paths, limit=MAX_EXPLAINED), None
    else:
        split = run.held_out()
        images, labels, _ = split.batch(evenly_spread(len(split), MAX_EXPLAINED))
    written = explain(
        run.model,
        images,
        args.out,
        run.class_names,
        labels,
        run.decoder,
        others,
        args.overwrite,
        run,
    )
    print(*written, sep="\n")


def _compare(args: Namespace) -> None:
    check_distinct([label for label, _ in args.model])
    compare(
        args.data,
        dict(args.model),
        args.seeds,
        args.out,
        recipe=args.recipe,
        preset=args.preset,
        settings=_settings(args),
        controls=args.control,
    )


def _reproduce(args: Namespace) -> None:
    cells = reproduction.chosen_cells(args.tables, args.rows)
    for cell, seed in reproduction.runs_left(cells, args.budget, args.seeds, args.out):
        # Another process may be working through the same table.
        if seed not in reproduction.stored_runs(cell, args.out):
            print(f"keras-capsules train {cell.arguments()} --seed {seed}", flush=True)
            if not args.list:
                reproduction.run_cell(cell, seed, args.budget, args.runs, args.out, args.data)
    if not args.list:
        print(f"\n{reproduction.cells_table(cells, args.budget, args.out)}")
        print(f"The results are in {args.out}")


COMMANDS = {
    "train": _train,
    "evaluate": _evaluate,
    "predict": _predict,
    "export": _export,
    "explain": _explain,
    "compare": _compare,
    "reproduce": _reproduce,
}
