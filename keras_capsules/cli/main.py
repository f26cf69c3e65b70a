"""What each command does with its arguments."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from keras_capsules._files import csv_writer
from keras_capsules.analysis import explain
from keras_capsules.cli.parser import make_parser
from keras_capsules.data.splits import evenly_spread
from keras_capsules.runs import export_model, load_run
from keras_capsules.training import train

MAX_EXPLAINED = 2000

FLAGS = {
    "`out`": "--out",
    "`path`": "--out",
    "`overwrite=True`": "--overwrite",
    "`resume=True`": "--resume",
    "`start_from`": "--from",
    "`data_dir`": "--data-dir",
    "`image_size`": "--image-size",
    "set the data option `nested` to true": "add --set data.nested=true",
}
"""The library's errors name Python arguments, for which the command has these."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    args = make_parser().parse_args(argv)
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


def _train(args: Namespace) -> None:
    flags = {
        "epochs": args.epochs,
        "steps": args.steps,
        "patience": args.patience,
        "data.image_size": args.image_size,
        "data.data_dir": args.data_dir,
    }
    train(
        args.data,
        args.model,
        args.recipe,
        args.out,
        args.seed,
        preset=args.preset,
        settings=dict(args.set) | {key: flags[key] for key in flags if flags[key] is not None},
        start_from=args.start_from,
        resume=args.resume,
        overwrite=args.overwrite,
    )


def _evaluate(args: Namespace) -> None:
    options = {"data_dir": args.data_dir} if args.data_dir else {}
    print(load_run(args.run).evaluate(args.data, **options))


def _predict(args: Namespace) -> None:
    run = load_run(args.run)
    found = run.predict(args.paths)
    write = csv_writer(sys.stdout)
    extra = [f"score_{name}" for name in run.class_names] if args.all_scores else []
    write(["path", "label", "score", *extra])
    for path, label, scores in zip(found.paths, found.labels, found.scores, strict=True):
        shown = [scores.max(), *scores[: len(extra)]]
        write([path, label, *(round(float(score), 6) for score in shown)])


def _export(args: Namespace) -> None:
    run = load_run(args.run)
    difference = export_model(run.model, args.out, args.format, run.class_names, args.overwrite)
    print(f"Wrote {args.out}. In its own runtime it matches the model to {difference:.1e}.")


def _explain(args: Namespace) -> None:
    run = load_run(args.run)
    others = {path: load_run(path).model for path in args.compare}
    if args.paths:
        images, labels = run.pixels(args.paths, limit=MAX_EXPLAINED), None
    else:
        split = run.held_out()
        images, labels, _ = split.batch(evenly_spread(len(split), MAX_EXPLAINED))
    written = explain(
        run.model, images, args.out, run.class_names, labels, run.decoder, others, args.overwrite
    )
    print(*written, sep="\n")


COMMANDS = {
    "train": _train,
    "evaluate": _evaluate,
    "predict": _predict,
    "export": _export,
    "explain": _explain,
}
