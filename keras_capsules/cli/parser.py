"""The command's arguments.

The launcher runs this file before the package, and so Keras, is imported. It may therefore import
only the standard library, and a test keeps the names below equal to the package's own.
"""

import argparse
import difflib
import re
import runpy
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

PACKAGE = Path(__file__).parents[1]
PRETRAINED = sorted(record.parent.name for record in PACKAGE.glob("pretrained/*/run.json"))
MODELS = (
    "entropy_capsnet",
    "entropy_compact",
    "entropy_photo",
    "cnn",
    "capsnet",
    "efficient_capsnet",
    "hvc_capsnet",
    "em_capsnet",
    "vb_capsnet",
    "sr_capsnet",
    "pooled_cnn",
    "deepcaps",
)
FORMATS, PIXELS = ("savedmodel", "onnx", "litert"), ("float32", "uint8")
BUDGETS = ("short", "long", "paper")
TABLES = (
    "dilution-1-mnist",
    "dilution-1-multimnist",
    "dilution-2-cifar10",
    "dilution-2-cifar10_8",
    "dilution-3-cifar10_8",
    "dilution-4-cifar10_8",
    "entropy-1-mnist",
    "entropy-1-smallnorb",
    "entropy-3-mnist",
    "entropy-3-smallnorb",
    "entropy-readings-mnist",
)

DATA_HELP = (
    "class folders, a path,label CSV, an .npz file, a tensorflow-datasets name, multimnist, "
    "mnist_affine, smallnorb_azimuth or smallnorb_elevation"
)


_LIKE_A_PATH = r"^[./~]|\\|/$|\.[A-Za-z]+$"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def parse_arguments(argv: Sequence[str] | None = None) -> argparse.Namespace:
    """Exits after the help, at a usage error, and if a file or folder to read is not there."""
    args = (parser := make_parser()).parse_args(argv)
    if message := next(_missing(vars(args)), None):
        parser.exit(1, f"error: {message}\n")
    return args


def _missing(args: dict[str, Any]) -> Iterator[str]:
    """A bare word may be the name of a data set or a recipe, so the package must judge that."""
    for run in filter(None, [args.get("run"), args.get("start_from"), *args.get("compare", ())]):
        if run not in PRETRAINED and not Path(run).expanduser().exists():
            hint = [f" Did you mean {n!r}?" for n in difflib.get_close_matches(run, PRETRAINED, 1)]
            yield f"{run} is not a run, nor a pretrained model: there is no such folder." + "".join(
                hint
            )
    names = filter(None, [args.get("data"), args.get("recipe")])
    paths = [name for name in names if isinstance(name, Path) or re.search(_LIKE_A_PATH, name)]
    for path in filter(None, [*paths, args.get("data_dir"), *args.get("paths", ())]):
        if not Path(path).expanduser().exists():
            yield f"There is no file or folder at {path}."


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="keras-capsules", description="Capsule networks for Keras 3.")
    version = runpy.run_path(str(PACKAGE / "version.py"))["__version__"]
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True)

    run_help = f"a run's folder, or a pretrained model: {', '.join(PRETRAINED)}"

    def command(name: str, summary: str, takes_run: bool = True) -> Any:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if takes_run:
            sub.add_argument("run", metavar="RUN", help=run_help)
        return sub.add_argument

    def add_settings(add: Any) -> None:
        add("--preset", metavar="NAME", help="the model's shape for a data set, such as smallnorb")
        add("--recipe", metavar="NAME|FILE", help="a TOML file, or a name such as entropy_voting")
        add(
            "--set",
            type=parse_setting,
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="change the recipe (batch_size=32, augment.flip=true), the model "
            "(model.num_types=8) or the data (data.channels=1)",
        )
        add("--epochs", type=int, metavar="N", help="default: follows the size of the data")
        add("--steps", type=int, metavar="N", help="the length of the run in batches instead")
        add(
            "--patience",
            type=int,
            metavar="N",
            help="stop after N evaluations without a lower validation loss, and keep the best",
        )
        add("--image-size", type=int, metavar="N", help="the side to which image files are resized")
        add("--data-dir", metavar="DIR", help="a folder of a public data set's original files")

    add = command("train", "train a model and write a run's folder", takes_run=False)
    add("data", nargs="?", metavar="DATA", help=f"{DATA_HELP} (default: a bundled MNIST sample)")
    add("--model", metavar="NAME", help=", ".join(MODELS))
    add_settings(add)
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--from", dest="start_from", metavar="RUN", help="start from a run or pretrained model")
    add("--out", metavar="RUN", help="default: a new folder in runs/")
    add("--resume", action="store_true", help="go on from the last checkpoint in --out")
    add("--overwrite", action="store_true", help="replace the run in --out, once the new one ends")

    add = command("evaluate", "score a run on images whose classes are known")
    add("data", nargs="?", metavar="DATA", help=f"{DATA_HELP} (default: the run's own)")
    add("--data-dir", metavar="DIR", help="a folder of a public data set's original files")
    add("--split", metavar="NAME", help="novel, for a data set that has one (default: test)")
    add("--mistakes", type=Path, metavar="FILE", help="write the wrong answers there, as CSV")

    add = command("predict", "classify images, as CSV on standard output")
    add("paths", nargs="+", metavar="PATH", help="image files, or folders of them")
    add("--all-scores", action="store_true", help="add a column for each class")
    add("--familiarity", action="store_true", help="add how like the training images each one is")

    add = command("export", "write a run's model for serving")
    add("--format", choices=FORMATS, help="default: by the suffix of --out, or savedmodel")
    add("--out", required=True, metavar="PATH")
    add("--pixels", choices=PIXELS, default=PIXELS[0], help="the input's type (default: float32)")
    add("--int8", action="store_true", help="round to 8 bits: smaller and faster; not a SavedModel")
    add("--data", metavar="DATA", help="for --int8: the run's data, if it has moved")
    add("--plain", action="store_true", help="leave out the form for large batches on a CPU")
    add("--overwrite", action="store_true", help="replace an earlier export")

    add = command("explain", "plot what a run's capsules do")
    add("paths", nargs="*", metavar="PATH", help="image files or folders (default: the test set)")
    add("--out", required=True, metavar="DIR")
    add("--compare", action="append", default=[], metavar="RUN", help="add a run's activations")
    add("--overwrite", action="store_true", help="replace earlier plots")

    add = command("compare", "train models over several seeds, and compare them", takes_run=False)
    add("data", metavar="DATA", help=DATA_HELP)
    add(
        "--model",
        type=parse_contender,
        action="append",
        required=True,
        metavar="NAME[:KEY=VALUE]...",
        help="give it once for each model. Its own settings follow colons, and so may its "
        "recipe, preset and label, as in capsnet:model.num_types=8:label=small",
    )
    add("--seeds", type=int, default=3, metavar="N", help="the runs of each model (default: 3)")
    add("--control", action="append", default=[], metavar="LABEL", help="test only against these")
    add_settings(add)
    add("--out", required=True, metavar="DIR", help="a comparison that is there is continued")

    add = command("reproduce", "train the cells of the papers' tables", takes_run=False)
    add("tables", nargs="+", choices=TABLES, metavar="TABLE", help=", ".join(TABLES))
    add("--budget", choices=BUDGETS, default="short", help="how long to train (default: short)")
    add("--rows", nargs="+", default=[], metavar="ROW", help="only these, by their full names")
    add("--seeds", nargs="+", type=int, default=[], metavar="N", help="only these")
    add("--list", action="store_true", help="only print the commands that are left to run")
    add("--data", type=Path, metavar="DIR", help="a folder of mnist.npz and so on, not a download")
    add(
        "--runs", type=Path, default="runs/reproduction", metavar="DIR", help="default: %(default)s"
    )
    add(
        "--out",
        type=Path,
        default="runs/reproduction.csv",
        metavar="FILE",
        help="default: %(default)s",
    )
    return parser


def parse_contender(text: str) -> tuple[str, dict[str, Any]]:
    """Read `NAME:KEY=VALUE:KEY=VALUE` as a label and its settings.

    >>> parse_contender("cnn:model.strides=1,2:label=small")
    ('small', {'model': 'cnn', 'model.strides': [1, 2]})
    """
    name, *parts = re.split(r":(?=[\w.]+=)", text)
    labels = [part.removeprefix("label=") for part in parts if part.startswith("label=")]
    settings = dict(parse_setting(part) for part in parts if not part.startswith("label="))
    return (labels or [text])[-1], {"model": name} | settings


def parse_setting(text: str) -> tuple[str, Any]:
    """Read `KEY=VALUE`. The value is TOML, `none`, a list with commas, or else plain text.

    >>> parse_setting("model.strides=1,1,1,2"), parse_setting("schedule=cosine")
    (('model.strides', [1, 1, 1, 2]), ('schedule', 'cosine'))
    """
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), _parse_value(value.strip())


def _parse_value(text: str) -> Any:
    words = {"none": None, "true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return tomllib.loads(f"value = {'0' * text.startswith('.')}{text}")["value"]
    except tomllib.TOMLDecodeError:
        if "," not in text and not text.startswith("["):
            return text
        return [_parse_value(part.strip()) for part in text.strip("[]").split(",") if part]
