"""The compiled model and the pipeline behind a run."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from keras_capsules._checks import check_choice
from keras_capsules.acceleration import accelerate
from keras_capsules.hardware import gpu_names
from keras_capsules.metrics import TopKMatchAccuracy
from keras_capsules.models import WithReconstruction, create_decoder
from keras_capsules.models.views import find_layer, view
from keras_capsules.models.with_reconstruction import CAPSULES
from keras_capsules.training.optimization import make_loss, make_optimizer, scores_name
from keras_capsules.training.plan import Plan

GPU_STEPS_PER_CALL = 16
CALIBRATION_BATCHES = 20


class Trainer:
    """Composes a plan's model for training: a view of it, accelerated, then with its decoder."""

    def __init__(self, plan: Plan) -> None:
        from keras_capsules.data.pipeline import Pipeline

        self.model, self.recipe = model, recipe = plan.model, plan.recipe
        # The pipeline does the model's resizing and cropping, so that the crop can be random.
        resize, crop = _front(model)
        self.pipeline = Pipeline(
            plan.train,
            _batch_size(recipe.batch_size, len(plan.train)),
            recipe.augment,
            plan.seed,
            resize,
            crop,
            objects=recipe.decoder_weight > 0,
        )
        self.total_steps = recipe.total_steps(len(plan.train), self.pipeline.batches_per_epoch)
        self.period = recipe.evaluate_every or self.pipeline.batches_per_epoch
        self.class_weight = _class_weights(plan, several=self.pipeline.example.labels.ndim > 1)

        scores = scores_name(model)
        taps = [scores, CAPSULES] if recipe.decoder_weight else [scores]
        self.core = view(model, taps, "crop" if crop else "resize" if resize else None)
        if not recipe.decoder_weight:
            self.core = keras.Model(self.core.input, self.core.output[scores])
        if recipe.accelerate and recipe.precision == "float32":
            self.core = accelerate(self.core)
        self.decoder, self.compiled = None, self.core
        if recipe.decoder_weight:
            *size, channels = plan.data.image_shape
            height, width = crop or resize or size
            capsule_shape = self.core.output[CAPSULES].shape[1:]
            self.decoder = create_decoder(model.name, capsule_shape, (height, width, channels))
            self.compiled = WithReconstruction(self.core, self.decoder, recipe.decoder_weight)

        self.adam = optimizer = make_optimizer(recipe, self.total_steps, self.period)
        if recipe.precision == "mixed_float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        self.compiled.compile(
            optimizer,
            make_loss(model, recipe, plan.data.image_shape),
            metrics=[TopKMatchAccuracy("accuracy")],
            jit_compile="auto",
            steps_per_execution=GPU_STEPS_PER_CALL if gpu_names() else 1,
        )
        optimizer.build(self.compiled.trainable_variables)

    @property
    def variables(self) -> list[keras.Variable]:
        """All that changes in training: weights, statistics, dropout seeds and Adam's moments."""
        decoder = self.decoder.variables if self.decoder else []
        return [*self.model.variables, *decoder, *self.compiled.optimizer.variables]

    def fit(self, start: int, stop: int, on_step: Callable[[int], None]) -> dict[str, float]:
        """Take those steps, or fewer if the loss stops being finite. Returns their mean logs."""

        def after_batch(batch: int, logs: dict[str, Any]) -> None:
            on_step(min(start + batch + 1, stop))
            if not np.isfinite(logs["loss"]):
                self.compiled.stop_training = True

        with self._training_settings():
            history = self.compiled.fit(
                self.pipeline.steps(start, stop),
                class_weight=self.class_weight,
                callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=after_batch)],
                shuffle=False,
                verbose=0,
            ).history
        return {name: float(values[0]) for name, values in history.items()}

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
        batches = self.pipeline.steps(0, CALIBRATION_BATCHES).as_numpy_iterator()
        for count, (x, _) in enumerate(batches):
            with self._batch_norm_momentum(count / (count + 1)):
                self.core(keras.tree.flatten(x)[0], training=True)

    @contextlib.contextmanager
    def _training_settings(self) -> Iterator[None]:
        """The recipe's precision and momentum hold in training; the saved model keeps its own."""
        with contextlib.ExitStack() as stack:
            if self.recipe.batch_norm_momentum is not None:
                stack.enter_context(self._batch_norm_momentum(self.recipe.batch_norm_momentum))
            if self.recipe.precision != "float32":
                for layer in _leaves(self.compiled):
                    if layer.weights and layer.dtype_policy.name == "float32":
                        stack.enter_context(_set(layer, "dtype_policy", self.recipe.precision))
            yield

    @contextlib.contextmanager
    def _batch_norm_momentum(self, momentum: float) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for layer in _leaves(self.model):
                if isinstance(layer, keras.layers.BatchNormalization):
                    stack.enter_context(_set(layer, "momentum", momentum))
            yield


@contextlib.contextmanager
def _set(layer: keras.Layer, name: str, value: Any) -> Iterator[None]:
    before = getattr(layer, name)
    setattr(layer, name, value)
    try:
        yield
    finally:
        setattr(layer, name, before)


def _leaves(layer: keras.Layer) -> Iterator[keras.Layer]:
    if not isinstance(layer, keras.Model):
        yield layer
    for inner in getattr(layer, "layers", ()):
        yield from _leaves(inner)


def _batch_size(wanted: int, examples: int) -> int:
    """No larger than the data needs, and the same on each device."""
    import tensorflow as tf

    devices = tf.distribute.get_strategy().num_replicas_in_sync
    return -(-min(wanted, examples) // devices) * devices


def _front(model: keras.Model) -> tuple[tuple[int, int] | None, tuple[int, int] | None]:
    """The sizes to which a model's first layers, as `create_model` names them, resize and crop."""
    sizes, position = [], 1
    for name, kind in ("resize", keras.layers.Resizing), ("crop", keras.layers.Cropping2D):
        layer = find_layer(model, name)
        found = isinstance(layer, kind) and model.layers.index(layer) == position
        sizes.append(tuple(layer.output.shape[1:3]) if layer and found else None)
        position += found
    return sizes[0], sizes[1]


def _class_weights(plan: Plan, several: bool) -> dict[int, float] | None:
    choice, names = plan.recipe.class_weights, plan.data.class_names
    if choice == "equal":
        return None
    if several:
        raise ValueError("Classes can be weighted only where each image has one class.")
    if isinstance(choice, dict):
        for name in choice:
            check_choice("class", name, names)
        return {number: choice.get(name, 1.0) for number, name in enumerate(names)}
    counts = np.bincount(plan.train.labels, minlength=len(names))
    return dict(enumerate((counts.mean() / np.maximum(counts, 1)).tolist()))
