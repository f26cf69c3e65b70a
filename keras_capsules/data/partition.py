"""Which images train, and which may be scored. No image does both."""

import dataclasses
from typing import NamedTuple

import numpy as np

from keras_capsules.data.manifest import EARLIER, Manifest, in_several_classes
from keras_capsules.data.splits import SPLITS, Split

NAMED = 6
"""A note names this many images at most."""


class HeldOut(NamedTuple):
    """What is left of a split for scoring."""

    name: str
    images: Split
    rows: np.ndarray
    """Where in the whole split they are."""
    left_out: int
    notes: list[str]


def draw(
    targets: np.ndarray, share: float, seed: int, twins: np.ndarray, barred: np.ndarray
) -> np.ndarray:
    """Mark a seeded share of each class. A class of two or more images is on both sides.

    Args:
        targets: Each image's class.
        share: From 0, which marks nothing, to below 1.
        seed: Fixes the choice.
        twins: Images with the same number are marked together or not at all.
        barred: Images that are never marked.

    >>> draw(np.zeros(4), 0.5, 0, np.array([0, 1, 0, 1]), np.zeros(4, bool)).tolist()
    [True, False, True, False]
    """
    order = np.random.default_rng(seed).permutation(len(targets))
    order = order[np.sort(np.unique(twins[order], return_index=True)[1])]  # one of each's copies
    barred, chosen = np.isin(twins, twins[barred]), []
    for target in np.unique(targets) if share else ():
        members = order[targets[order] == target]
        count = min(max(round(share * len(members)), 1), len(members) - 1)
        chosen += twins[members[~barred[members]][:count]].tolist()
    return np.isin(twins, chosen)


def with_validation(
    manifest: Manifest,
    share: float,
    seed: int,
    groups: np.ndarray | None = None,
    multi_hot: np.ndarray | None = None,
) -> Manifest:
    """Move a share of the training images to validation, unless the source has its own.

    The last two arguments are the training split's groups and multi-hot labels, if it has them.
    """
    if "validation" in manifest.splits:
        return manifest
    rows, train = manifest.splits == "train", manifest.part("train")
    barred = train.among(manifest.part(EARLIER, "test")) | train.disputed()
    drawn = np.zeros(len(manifest), bool)
    twins = train.twins(groups)
    # A draw from each class would take too much if images or groups have several classes.
    across = groups is not None and in_several_classes(twins, train.targets).any()
    mixed = across or multi_hot is not None
    chosen = draw(train.targets * (not mixed), share, seed, twins, barred)
    classes = (train.targets == each for each in np.unique(train.targets))
    for members in classes if multi_hot is None else multi_hot.T > 0:
        if members.any() and chosen[members].all():  # a class must keep something to train on
            chosen &= twins != twins[members][0]
    drawn[rows] = chosen
    return manifest.moved(drawn, "validation")


def held_out(
    name: str,
    split: Split,
    listed: Manifest,
    history: Manifest,
    published: bool = False,
    wanted: np.ndarray | bool = True,
) -> HeldOut:
    """Leave out of a split every image whose score would not be honest.

    Args:
        name: What the split is called.
        split: The images.
        listed: Their manifest.
        history: The manifest of the run that is scored.
        published: Whether this is a published split of the public data set that the run trained
            on. Its overlap with that set's other splits stays in the score.
        wanted: The rows to consider.
    """
    trained = history.part(EARLIER) if published else history.part("train", EARLIER)
    reasons = {"this run, or one that it started from, trained on them": listed.among(trained)}
    if not published:
        own = history.part(*SPLITS)
        disputed = listed.disputed() | listed.among(own[own.disputed()])
        reasons["the same image is under two classes"] = disputed
    if name == "test" and not published:
        test = history.part("test")
        copies = test[test.among(history.part("validation"))]
        reasons["they are copies of validation images"] = listed.among(copies)

    places = np.arange(len(listed)) if split.paths is None else split.paths
    kept, notes = np.full(len(listed), wanted), []
    given = int(kept.sum())
    for reason, marked in reasons.items():
        if count := int((marked := marked & kept).sum()):
            notes.append(
                f"Left out of the score: {count:,} of the {'given' if name == 'all' else name} "
                f"images, because {reason} ({_some(places[marked])})."
            )
        kept &= ~marked
    rows = np.flatnonzero(kept)
    images = dataclasses.replace(split if kept.all() else split.subset(rows), training=False)
    return HeldOut(name, images, rows, given - len(rows), notes)


def disputes(listed: Manifest) -> list[str]:
    """A note that names the images of a source that stand under two classes, if any do."""
    rows = np.flatnonzero(listed.disputed())
    rows = rows[np.argsort(listed.twins()[rows], kind="stable")]
    starts = {name: int(np.argmax(listed.splits == name)) for name in set(listed.splits[rows])}
    places = [
        listed.paths[row] or f"{listed.splits[row]} row {row - starts[listed.splits[row]]}"
        for row in rows
    ]
    note = f"The same image is under two classes, and is never scored: {_some(np.array(places))}."
    return [note] if places else []


def _some(places: np.ndarray) -> str:
    names = ", ".join(map(str, places[:NAMED]))
    more = f" and {len(places) - NAMED:,} more" * (len(places) > NAMED)
    return f"{'rows ' * (places.dtype.kind == 'i')}{names}{more}"
