"""Training a head on stored features, so that a frozen backbone sees each image once."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keras_capsules.acceleration.backbone import with_fast_backbone
from keras_capsules.config import Augmentation
from keras_capsules.data import Split
from keras_capsules.data.pipeline import Pipeline
from keras_capsules.data.splits import Batch
from keras_capsules.models.backbones import dinov2
from keras_capsules.models.features import FEATURES, head_of, is_frozen
from keras_capsules.models.views import view
from keras_capsules.training.plan import Plan
from keras_capsules.training.progress import Display

BATCH_SIZE = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Stored(Split):
    """Features in place of images, `(count, width, views, 1)`. Training draws one view of each."""

    def batch(self, indices: np.ndarray, seed: Sequence[int] = (0,)) -> Batch:
        features, labels, _ = super().batch(indices)
        views = features.shape[2] if self.training else 1
        drawn = np.random.default_rng(seed).integers(views, size=(len(labels), 1, 1, 1))
        return Batch(np.take_along_axis(features, drawn, 2)[:, :, 0, 0], labels)


def on_stored_features(plan: Plan) -> Plan | None:
    """The plan for the head alone, if one will do. `store_features` then fills its splits."""
    recipe, division = plan.config.recipe, plan.division
    needs_pixels = recipe.augment.mixes or recipe.decoder_weight or not recipe.stored_views
    if needs_pixels or not is_frozen(plan.model):
        return None
    head = head_of(plan.model)

    def empty(split: Split, views: int = 1) -> Stored:
        values = np.zeros((len(split), head.input_shape[1], views, 1), "float32")
        return Stored(values, split.targets(np.arange(len(split))), split.training, split.paths)

    views = 1 if recipe.augment == Augmentation() else recipe.stored_views
    scored = {
        key: each._replace(images=empty(each.images)) for key, each in division.scored.items()
    }
    division = division._replace(train=empty(division.train, views), scored=scored)
    return dataclasses.replace(plan, division=division, head=head)


def store_features(plan: Plan, stored: Plan, path: Path, display: Display) -> None:
    """Run the backbone on each batch that the file lacks, then fill the splits of `stored`."""
    pairs = zip(plan.division.splits, stored.division.splits, strict=True)
    parts = [(split, n, into) for split, into in pairs for n in range(into.images.shape[2])]
    counts = [math.ceil(len(split) / BATCH_SIZE) for split, *_ in parts]
    starts, width = np.cumsum([0, *counts]), stored.trained.input_shape[1]
    backbone, size = view(plan.model, [FEATURES]), 4 * BATCH_SIZE * width
    if plan.config.recipe.accelerate:
        backbone = with_fast_backbone(backbone, dinov2.MODEL_NAME)

    with path.open("ab") as file, display.counting("features", starts[-1] * BATCH_SIZE) as show:
        done = file.tell() // size
        file.truncate(done * size)  # a batch that was cut short is made again
        for (split, number, _), start in zip(parts, starts, strict=False):
            for images in _batches(plan, split, number, done - start):
                file.write(backbone.predict_on_batch(images)[FEATURES].astype("<f4").tobytes())
                file.flush()
                show((done := done + 1) * BATCH_SIZE)
        os.fsync(file.fileno())

    rows = np.fromfile(path, "<f4").reshape(-1, width)
    for (split, number, into), start in zip(parts, starts * BATCH_SIZE, strict=False):
        np.asarray(into.images)[:, :, number, 0] = rows[start : start + len(split)]


def _batches(plan: Plan, split: Split, view: int, first: int) -> Iterator[np.ndarray]:
    """Full batches in the split's order, from the `first`. Views after view 0 are augmented."""
    split, count = dataclasses.replace(split, training=False), math.ceil(len(split) / BATCH_SIZE)
    if view and first < count:
        pipeline = Pipeline(split, BATCH_SIZE, plan.config.recipe.augment, plan.config.seed)
        yield from (each[0] for each in pipeline.steps(view * count + first, (view + 1) * count))
        return
    for position in range(first, count):
        rows = (np.arange(BATCH_SIZE) + position * BATCH_SIZE) % len(split)
        yield split.batch(rows).images.astype("float32")
