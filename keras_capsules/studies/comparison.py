"""A comparison from top to bottom: models, one split, runs, table."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from keras_capsules._checks import check_choice, check_counts
from keras_capsules._figures import save_figure
from keras_capsules._files import as_text, atomically
from keras_capsules._types import StrPath
from keras_capsules.config import Recipe
from keras_capsules.config.merge import Config
from keras_capsules.config.recipes import read_recipe
from keras_capsules.data import Data
from keras_capsules.runs import Run, claims
from keras_capsules.runs.folder import RECORD, RunFolder
from keras_capsules.studies.contenders import Models, contenders
from keras_capsules.studies.entries import Entry, Loader, settle
from keras_capsules.studies.plots import plot
from keras_capsules.studies.results import wrong_column
from keras_capsules.studies.rows import Row, add_row, machine, packed_mistakes, read_rows
from keras_capsules.studies.running import release_models, run_once
from keras_capsules.studies.tables import table
from keras_capsules.studies.verdicts import Verdict, by_model, verdicts
from keras_capsules.training.progress import Display

RESULTS, TABLE, PLOT, RUNS = "results.csv", "table.md", "errors.png", "runs"


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """The results of `compare`. It prints as a table of errors and verdicts.

    >>> def linear(shape, classes):
    ...     layers = [keras.layers.Flatten(), keras.layers.Dense(classes, "softmax")]
    ...     return keras.Sequential([keras.Input(shape), *layers])
    >>> models = {"short": {"model": linear, "steps": 5}, "long": {"model": linear, "steps": 50}}
    >>> comparison = kc.compare("mnist_sample", models, seeds=1, verbose=False)
    >>> [(each.first, each.second, each.words) for each in comparison.verdicts]
    [('short', 'long', 'too close to call on one seed')]
    """

    path: Path
    """The folder of the results and the runs."""
    rows: list[Row] = dataclasses.field(repr=False)
    """A dictionary for each run, as in the folder's `results.csv`."""
    controls: Sequence[str] = ()
    """The labels against which the other models are tested. Without any, all pairs are."""

    @property
    def verdicts(self) -> list[Verdict]:
        """A named tuple for each pair of models and each test set.

        It has the `split`, the labels `first` and `second`, the `gap` between their mean errors,
        its corrected p-value `p`, the `winner` or `None`, and the verdict in `words`.
        """
        return verdicts(self.rows, self.controls)

    def __str__(self) -> str:
        return table(self.rows, self.controls)

    _repr_markdown_ = __str__


def compare(
    data: Data | StrPath | None,
    models: Models,
    seeds: int = 3,
    out: StrPath | None = None,
    *,
    recipe: Recipe | StrPath | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    controls: Sequence[str] = (),
    verbose: bool = True,
) -> Comparison:
    """Train each model from several seeds on one split, and test which differences are real.

    Args:
        data: As for `train`. Without a test split, one is set aside.
        models: Catalogue names, and functions of `(image_shape, num_classes)` that build a Keras
            model. Or a dictionary from labels to those, or to settings as `train` takes them, which
            may also hold a `model`, a `recipe`, a `preset` and a `loss`.
        seeds: Each model is trained from the seeds 0 to `seeds - 1`.
        out: The folder of the results and the runs; by default a new one in `runs`. A comparison
            that is there goes on, and keeps the models that it has.
        recipe: The recipe of every model that names none.
        preset: The preset of every model that names none.
        settings: Changes for every model, as `train` takes them.
        controls: Labels. The other models are tested against these alone, not in all pairs.
        verbose: Shows the runs' progress and the table.

    Returns:
        The `Comparison`.

    >>> def linear(shape, classes):
    ...     layers = [keras.layers.Flatten(), keras.layers.Dense(classes, "softmax")]
    ...     return keras.Sequential([keras.Input(shape), *layers])
    >>> done = kc.compare("mnist_sample", [linear], seeds=2, settings={"steps": 5}, verbose=False)
    >>> [(row["model"], row["seed"], row["status"]) for row in done.rows]
    [('linear', '0', 'finished'), ('linear', '1', 'finished')]
    """
    check_counts(seeds=seeds)
    settings = dict(settings or {})
    shared = recipe if isinstance(recipe, Recipe) else read_recipe(recipe or "quick", Recipe())
    share = {key: settings.pop(key) for key in settings.keys() & {"validation"}}
    load = Loader(data, shared.replace(share).validation)
    wanted = contenders(models, {"recipe": recipe, "preset": preset} | settings)
    labels = [each.label for each in wanted]
    labels += by_model(_stored_rows(Path(out))) if out is not None else ()
    controls = [*map(as_text, [controls] if isinstance(controls, str) else controls)]
    for label in controls:
        check_choice("control", label, labels)

    entries = []
    for contender in wanted:
        try:
            entries.append(settle(contender, load))
        except ValueError as error:
            error.add_note(f"(In the settings of {contender.label}.)")
            raise
    release_models()
    if others := [each.contender.label for each in entries if each.split != entries[0].split]:
        raise ValueError(
            f"{labels[0]} and {others[0]} need the same data options to share a split."
        )

    folder, display = Path(out or claims.new_folder("comparison").path), Display(verbose)
    with _locked(folder):
        rows = _stored_rows(folder)
        for entry in entries:
            _check_unchanged(entry, rows, folder)
        done = {(row["model"], int(row["seed"])) for row in rows}
        # Seed by seed, so that a comparison which is cut short has something of every model.
        left = [(e, s) for s in range(seeds) for e in entries if (e.contender.label, s) not in done]
        for number, (entry, seed) in enumerate(left, 1):
            display.say(f"\nRun {number} of {len(left)}: {entry.contender.label}, seed {seed}")
            add_row(folder / RESULTS, row := _run(entry, seed, folder, verbose))
            if row["status"] != "finished":
                display.say("The run diverged.")
        comparison = Comparison(folder, _stored_rows(folder), controls)
        with atomically(folder / TABLE) as partial:
            partial.write_text(str(comparison), "utf-8")
        save_figure(plot(comparison.rows), folder / PLOT)
    display.say(f"\n{comparison}\nThe results are in {folder}")
    return comparison


def _run(entry: Entry, seed: int, folder: Path, verbose: bool) -> Row:
    """Train, and give the run's row."""
    contender, data = entry.contender, entry.data
    splits = [name for name in ("test", "novel") if name in data.splits]

    def mistakes(run: Run) -> Row:
        return {name: packed_mistakes(run.evaluate(data, split=name)) for name in splits}

    record = run_once(
        data,
        folder / RUNS / contender.folder_name / f"seed-{seed}",
        seed,
        mistakes,
        model=contender.built(data, seed),
        recipe=entry.config.recipe,
        preset=contender.preset,
        settings=contender.settings,
        loss=contender.loss,
        verbose=verbose,
    )
    scored = record.get("scored", {})
    return {
        "model": contender.label,
        "seed": seed,
        **{f"{name}_error": record.get(f"{name}_error") for name in (*splits, "validation")},
        "parameters": entry.parameters,
        "seconds": record.get("seconds"),
        "status": record["status"],
        "steps": record.get("last_step"),
        **{f"{name}_images": scored.get(name, {}).get("images") for name in splits},
        "caveat": data.caveat,
        "warning": " ".join(record.get("warnings", ())),
        **machine(record),
        "split": entry.split,
        "settings": json.dumps(entry.stored_config.plain()),
        **{wrong_column(name): record.get(name) for name in splits},
    }


def _stored_rows(folder: Path) -> list[Row]:
    """The folder must be a comparison's, or free to become one."""
    if (folder / RESULTS).is_file():
        return read_rows(folder / RESULTS, ("model", "seed", "status", "split", "settings"))
    names = {each.name for each in folder.glob("[!.]*")}
    if folder.is_file() or (names and RUNS not in names) or names - {RUNS, TABLE, PLOT}:
        raise FileExistsError(f"{folder} exists and is not a comparison. Give another `out`.")
    return []


def _check_unchanged(entry: Entry, rows: Sequence[Row], folder: Path) -> None:
    """Require the data of all earlier runs, and the settings of those with the same label."""
    label, runs = entry.contender.label, folder / RUNS / entry.contender.folder_name
    if any(row["split"] != entry.split for row in rows):
        raise ValueError(f"The runs in {folder} had other data or splits. Give another `out`.")
    finished = {f"seed-{row['seed']}": row for row in rows if row["model"] == label}
    pairs = [(entry.stored_config, json.loads(row["settings"])) for row in finished.values()]
    for path in runs.glob(f"*/{RECORD}"):
        if path.parent.name not in finished:
            pairs.append((entry.config, RunFolder(path.parent).read_record()["settings"]))
    for config, saved in pairs:
        moved = {"seed": 0} | ({} if config is entry.config else {"data": config.data})
        if change := config.change_from(Config(**saved | moved)):
            raise ValueError(
                f"{folder} has runs of {label} with other settings: {change}. "
                "Give it another label, or give another `out`."
            )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / claims.LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FileExistsError(
            f"Another comparison is using {folder}. Give another `out`."
        ) from None
    with lock:
        yield
