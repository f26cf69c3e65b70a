"""The compiled model and the pipeline behind a run."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras.layers import BatchNormalization

from keras_capsules.acceleration import accelerate
from keras_capsules.config import Augmentation
from keras_capsules.data.pipeline import Pipeline
from keras_capsules.layers import SpreadSchedule
from keras_capsules.losses import SpreadLoss
from keras_capsules.metrics import TopKMatchAccuracy
from keras_capsules.models import WithReconstruction, create_decoder
from keras_capsules.models.features import backbone_weights
from keras_capsules.models.views import OUTPUT, find_layer, view
from keras_capsules.models.with_reconstruction import CAPSULES
from keras_capsules.tasks.objective import Objective
from keras_capsules.tasks.targets import class_weights
from keras_capsules.training.devices import Devices
from keras_capsules.training.optimization import LossScale, make_optimizer
from keras_capsules.training.plan import Plan

CALIBRATION_BATCHES = 20


class Trainer:
    """Composes a plan's model for training: a view of it, accelerated, then with its decoder.

    Args:
        plan: What is trained, and on what.
        objective: The loss.
        devices: How the step is compiled.
        decay_period: The steps between falls of an exponential rate; by default an epoch's.
    """

    def __init__(
        self, plan: Plan, objective: Objective, devices: Devices, decay_period: int | None = None
    ) -> None:
        self.model, self.recipe = model, recipe = plan.model, plan.config.recipe
        self.trained = plan.trained
        self.loss, self.scores = objective.loss, objective.layer or OUTPUT
        train, names = plan.division.train, plan.data.class_names
        devices.check_built_here(model)
        if recipe.decoder_weight and recipe.augment.mixes:
            raise ValueError("A decoder draws one class, so it excludes mixup and cutmix.")
        # The pipeline does the model's resizing and cropping, so that the crop can be random.
        resize, crop = _front(self.trained)
        several = train.targets(np.arange(1)).ndim > 1
        self.pipeline = Pipeline(
            train,
            devices.batch_size(recipe.batch_size, len(train)),
            Augmentation() if plan.head else recipe.augment,
            plan.config.seed,
            recipe.decoder_weight > 0,
            resize,
            crop,
            class_weights(recipe.class_weights, None if several else train.labels, names),
            len(names),
        )
        epoch = self.pipeline.batches_per_epoch
        self.total_steps = recipe.total_steps(len(train), epoch)
        self.period = min(recipe.evaluate_every or epoch, self.total_steps)
        self.periods = math.ceil(self.total_steps / self.period)
        self.decay_period = decay_period or epoch

        taps = [self.scores, CAPSULES] if recipe.decoder_weight else [self.scores]
        self.core = view(self.trained, taps, "crop" if crop else "resize" if resize else None)
        outputs, loss = dict(self.core.output), self.loss
        self.schedule = SpreadSchedule(self.total_steps) if objective.scheduled else None
        if self.schedule:
            outputs[self.scores] = self.schedule(outputs[self.scores])
            loss = SpreadLoss(self.schedule.margin)
        self.core = keras.Model(
            self.core.input, outputs if recipe.decoder_weight else outputs[self.scores]
        )
        if recipe.accelerate and recipe.precision == "float32":
            self.core = accelerate(self.core)
        self.decoder, self.compiled = None, self.core
        if recipe.decoder_weight:
            *size, channels = plan.data.image_shape
            height, width = crop or resize or size
            capsule_shape = self.core.output[CAPSULES].shape[1:]
            self.decoder = create_decoder(model.name, capsule_shape, (height, width, channels))
            self.compiled = WithReconstruction(self.core, self.decoder, recipe.decoder_weight)

        self.adam = optimizer = make_optimizer(recipe, self.total_steps, self.decay_period)
        self.adam.slow_down(backbone_weights(model) or (), recipe.backbone_rate)
        if recipe.precision == "mixed_float16":
            optimizer = LossScale(optimizer)
        self.compiled.compile(
            optimizer,
            loss,
            metrics=[TopKMatchAccuracy("accuracy")],
            jit_compile=devices.xla or keras.backend.backend() == "jax",
            steps_per_execution=devices.steps_within(self.period),
        )
        optimizer.build(self.compiled.trainable_variables)

    @property
    def variables(self) -> list[keras.Variable]:
        """All that changes in training: weights, statistics, dropout seeds and Adam's moments."""
        owners = self.trained, self.decoder, self.schedule, self.compiled.optimizer
        return [variable for each in owners if each is not None for variable in each.variables]

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """Hold the weights that are scored, then go back to those that are trained."""
        if not self.recipe.weight_averaging:
            yield
            return
        values = [(each, each.numpy()) for each in self.variables]
        self.finish()
        yield
        for variable, value in values:
            variable.assign(value)

    def finish(self) -> None:
        """Take the averaged weights, if any, and measure their batch-norm statistics."""
        if not self.recipe.weight_averaging:
            return
        self.adam.use_averages(self.compiled.trainable_variables)
        norms = _layers_in(self.model, BatchNormalization)
        for count, (x, *_) in enumerate(self.pipeline.steps(0, CALIBRATION_BATCHES)):
            with _set(norms, "momentum", count / (count + 1)):
                self.core(keras.tree.flatten(x)[0], training=True)

    @contextlib.contextmanager
    def training_settings(self) -> Iterator[None]:
        """The recipe's precision and momentum hold in training; the saved model keeps its own."""
        momentum, precision = self.recipe.batch_norm_momentum, self.recipe.precision
        norms = [] if momentum is None else _layers_in(self.model, BatchNormalization)
        layers = [] if precision == "float32" else _layers_in(self.compiled)
        plain = [each for each in layers if each.weights and each.dtype_policy.name == "float32"]
        with _set(norms, "momentum", momentum), _set(plain, "dtype_policy", precision):
            yield


@contextlib.contextmanager
def _set(layers: list[keras.Layer], name: str, value: Any) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for layer in layers:
            stack.callback(setattr, layer, name, getattr(layer, name))
            setattr(layer, name, value)
        yield


def _layers_in(model: keras.Model, kind: type = keras.Layer) -> list[keras.Layer]:
    """However deeply they are nested. Keras has no public way into a layer's own layers."""
    layers = model._flatten_layers()
    return [each for each in layers if isinstance(each, kind) and not isinstance(each, keras.Model)]


def _front(model: keras.Model) -> tuple[tuple[int, int] | None, tuple[int, int] | None]:
    """The sizes to which a model's first layers, as `create_model` names them, resize and crop."""
    sizes, position = [], 1
    for name, kind in ("resize", keras.layers.Resizing), ("crop", keras.layers.Cropping2D):
        layer = find_layer(model, name)
        found = isinstance(layer, kind) and model.layers.index(layer) == position
        sizes.append(tuple(layer.output.shape[1:3]) if layer and found else None)
        position += found
    return sizes[0], sizes[1]
