"""A run from top to bottom: config, data, model, manifest, fit, folder."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import keras

from keras_capsules._types import StrPath
from keras_capsules.config import Recipe
from keras_capsules.config.merge import Config
from keras_capsules.data import Data
from keras_capsules.data.sources.choice import AFFINE
from keras_capsules.hardware import unused_gpu
from keras_capsules.models.features import is_frozen
from keras_capsules.runs import Run, claims, fingerprints, format_1, load_run
from keras_capsules.runs.folder import (
    DECODER,
    MODEL,
    RESULTS,
    STORED_FEATURES,
    TEMPORARY,
    RunFolder,
)
from keras_capsules.runs.history import History, remember
from keras_capsules.runs.summary import summary
from keras_capsules.tasks.objective import Loss, choose_objective, restore_loss
from keras_capsules.training import defaults, results
from keras_capsules.training.callbacks import attached, checked_callbacks
from keras_capsules.training.devices import Devices, naming_the_batch_size
from keras_capsules.training.division import divide
from keras_capsules.training.features import on_stored_features, store_features
from keras_capsules.training.fit import Fit, TrainingDiverged
from keras_capsules.training.outputs import planned_files
from keras_capsules.training.plan import Plan, build_model, fingerprinted, read_data, settle_config
from keras_capsules.training.progress import Display
from keras_capsules.training.scoring import Scoring
from keras_capsules.training.trainer import Trainer


def train(
    data: Data | StrPath | None = None,
    model: str | keras.Model | None = None,
    recipe: Recipe | StrPath | None = None,
    out: StrPath | None = None,
    seed: int | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    callbacks: Iterable[keras.callbacks.Callback] = (),
    start_from: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    verbose: bool = True,
    devices: Devices | None = None,
) -> Run:
    """Train a model with `fit`, score it, and write the run's folder.

    Args:
        data: What `load_data` takes or returns. By default the bundled MNIST sample.
        model: A catalogue name, or your own model from raw pixels to class scores, which is trained
            in place. By default `entropy_capsnet` for MNIST, `entropy_photo` for your own images if
            they are in colour or larger than 64 pixels, and otherwise `entropy_compact`.
        recipe: A `Recipe`, its name or a TOML file. By default the model's quick recipe.
        out: The run's folder. By default a new one in `runs`.
        seed: Fixes the validation share, the order, the augmentation, dropout, and the starting
            weights of a model that is given by name. Your own model keeps the weights that it comes
            with. By default 0.
        preset: The model's preset. By default the data set's, if the model has one of that name.
        settings: Changes such as `{"epochs": 3, "augment.flip": True}` to the recipe,
            `{"model.num_types": 8}` to the model and `{"data.image_size": 96}` to the data.
        loss: A Keras loss or its name, taken on the model's output. By default it follows what the
            model's last layers declare its scores to be.
        callbacks: Keras callbacks. They are given the model that is saved, and the logs `loss`,
            `accuracy`, `val_loss` and `val_accuracy`.
        start_from: An earlier run or a pretrained model's name, to be trained further. If the
            classes differ, its class layers start afresh.
        resume: Goes on from the last checkpoint in `out`. What is not given is as it was, and what
            has changed is refused.
        overwrite: Replaces a run in `out`, once the new one has finished.
        verbose: Shows progress and a summary.
        devices: How the hardware is used. By default, `Devices.detect()`.

    Returns:
        The finished `Run`.

    Raises:
        TrainingDiverged: The loss stopped being finite. The last good checkpoint is kept.

    >>> layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    >>> model = keras.Sequential([keras.Input((28, 28, 1)), *layers, keras.layers.Dense(10)])
    >>> run = kc.train(model=model, out="runs/linear", settings={"epochs": 2}, verbose=False)
    >>> run.test_error < 0.2
    True
    """
    resumed = _check_folder(out, start_from, resume, overwrite, data is not None)
    record = format_1.upgraded(resumed, resumed.read_record()) if resumed else {}
    saved = Config(**record["settings"]) if record else None
    devices, display = Devices.detect(model, devices), Display(verbose)
    settings = {**(settings or {}), **devices.settings}

    with devices.scope():
        # Settle everything. Nothing is written until no argument can be refused any more.
        start_from = start_from or (saved.start_from if saved else None)
        earlier = load_run(start_from) if start_from else None
        config = settle_config(data, model, recipe, seed, preset, loss, settings, saved, earlier)
        if not isinstance(data, Data):
            data = format_1.as_it_was_read(read_data(config, model, earlier, bool(saved)), record)
        if earlier and not saved and recipe is None and "learning_rate" not in settings:
            config = defaults.for_known_classes(config, earlier, data)
        built = build_model(config, data, model, earlier, resumed)
        config = fingerprinted(config, data, built)
        done = record.get("status") == "finished"
        loss = loss if done else loss or restore_loss(config.loss)
        sample = fingerprints.loss_sample(loss, built, config.recipe, data.train) if loss else None
        if saved:
            change = config.change_from(format_1.allowing(saved, config, built))
            if change := change or fingerprints.loss_change(record.get("loss_sample"), sample):
                raise ValueError(f"Cannot resume {out}: {change}.")
        if out is not None and done:
            return _shown(load_run(out), display)
        given = earlier.model if earlier else model if isinstance(model, keras.Model) else built
        plan = Plan(config, data, divide(config, data, given, resumed), built)
        objective = choose_objective(built, config.recipe, loss)
        trained = on_stored_features(plan) or plan
        trainer = Trainer(trained, objective, devices, record.get("decay_period"))
        callbacks = checked_callbacks(callbacks, plan)
        notes = [*plan.division.notes, *_advice(trained, own=given is model)]
        files = planned_files(trained)
        lasting, last = files - {*TEMPORARY}, files & {*RESULTS}

        # Train in a locked folder, from its checkpoint if it has one.
        folder = claims.new_folder(built.name) if out is None else RunFolder(Path(out))
        with claims.claim(folder, resumed, overwrite) as place, display, _resumable(folder):
            folder.check_room(lasting)
            place.check_room(TEMPORARY)
            record = results.first_record(plan, trainer, record)
            record |= {"loss_sample": sample, "files": sorted(place.own_files() | (files - last))}
            results.begin(place, plan, record)
            try:
                with attached(callbacks, trainer) as hooks:
                    fit = Fit(trainer, Scoring(trained, trainer), place, display, hooks)
                    fit.restore()
                    display.say(results.introduction(plan, fit.step))
                    if earlier and not fit.step:
                        display.say(results.inheritance(plan, earlier.class_names))
                    display.notes(notes)
                    if trained is not plan:
                        with fit.timed("features"):
                            store_features(plan, trained, place.path / STORED_FEATURES, display)
                    with naming_the_batch_size(trainer.pipeline.batch_size):
                        fit.run()
                folder.check_room(lasting)  # again, because training can take days
                place.reserve(record, last)
                finished = results.finish(fit, record)
            except FloatingPointError:
                place.reserve(record, last & {MODEL, DECODER})
                raise TrainingDiverged(results.give_up(fit, record)) from None
    for each in given, finished:  # the first was trained in place
        remember(each, History(plan.division.manifest, plan.division.unchecked))
    return _shown(Run(folder.path, finished, folder.read_record()), display)


def _check_folder(
    out: StrPath | None, start_from: StrPath | None, resume: bool, overwrite: bool, has_data: bool
) -> RunFolder | None:
    """Refuse a folder that may not be used, and return the run in it that is resumed."""
    if resume and (out is None or overwrite):
        raise ValueError(
            "`resume=True` needs the run's folder as `out`, and excludes `overwrite=True`."
        )
    if out is None:
        return None
    if start_from and Path(start_from).resolve() == Path(out).resolve():
        raise ValueError("`out` must differ from `start_from`, or the earlier model would be lost.")
    folder = RunFolder(Path(out))
    if resume and (resumed := claims.latest(folder)):
        return resumed
    if resume and not has_data:
        raise ValueError(f"There is no run to resume in {out}. To start one there, give its data.")
    claims.check_free(folder, overwrite)
    return None


def _advice(plan: Plan, own: bool) -> Iterator[str]:
    """What the user should hear before the time is spent."""
    if own or any(map(callable, plan.config.model_options.values())):
        yield from results.saving_trouble(plan.model)
    augment = plan.config.recipe.augment
    distorts = augment.scale or augment.rotation or augment.shear or augment.digit_distortions
    if plan.config.data == AFFINE and distorts:
        yield "This recipe distorts the training digits, so the novel ones are not wholly novel."
    if advice := unused_gpu():
        yield advice
    if is_frozen(plan.model) and not plan.head:
        yield "This recipe stores no features, so the backbone runs in every step."


@contextlib.contextmanager
def _resumable(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError) as error:
        error.add_note(f"To go on, train with `resume=True` and {folder.path} as `out`.")
        raise


def _shown(run: Run, display: Display) -> Run:
    display.say("\n".join(summary(run.record, run.path)))
    return run
