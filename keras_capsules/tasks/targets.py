"""Class names, class numbers and multi-hot rows."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from keras_capsules._checks import check_choice

MAX_CLASSES = 10_000

SEPARATOR = ";"
"""Stands between the labels of one image."""


def check_class_count(count: int, where: str) -> None:
    """Require enough classes to tell apart, and no more than the limit."""
    if count < 2:
        raise ValueError(f"{where} has {'one' if count else 'no'} class; at least two are needed.")
    if count > MAX_CLASSES:
        raise ValueError(f"{where} has {count:,} classes; the limit is {MAX_CLASSES:,}.")


def class_numbers(names: Sequence[str], class_names: Sequence[str], where: str) -> np.ndarray:
    """The position of each name in `class_names`."""
    numbers = {name: number for number, name in enumerate(class_names)}
    if unknown := sorted(set(names) - set(numbers)):
        raise ValueError(f"{where} has the class {unknown[0]!r}, which the training data lacks.")
    return np.array([numbers[name] for name in names], "int32")


def encoded(
    labels: Sequence[Sequence[str]], class_names: Sequence[str], several: bool, where: str
) -> np.ndarray:
    """Each image's class number; or with `several`, its multi-hot row."""
    numbers = class_numbers([name for each in labels for name in each], class_names, where)
    if not several:
        if len(numbers) > len(labels):
            raise ValueError(f"{where} gives an image several labels, but the model gives one.")
        return numbers
    rows = np.zeros((len(labels), len(class_names)), "float32")
    rows[np.repeat(np.arange(len(labels)), [*map(len, labels)]), numbers] = 1
    return rows


def check_picked(classes: Sequence[str] | None, known: Collection[str]) -> None:
    """Require that the classes which a user picks exist."""
    for name in classes or ():
        check_choice("class", name, sorted(known))


def answers(scores: np.ndarray, multi_label: bool) -> np.ndarray:
    """Which classes each image gets: the best, and with `multi_label` all that reach a half.

    >>> answers(np.array([[0.6, 0.9, 0.1], [0.2, 0.1, 0.3]]), True).astype(int).tolist()
    [[1, 1, 0], [0, 0, 1]]
    """
    best = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
    return best | (scores >= 0.5) if multi_label else best


def answer_scores(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The score of each image's answer; of several answers, the lowest."""
    return np.where(chosen, scores, np.inf).min(axis=1)


def check_targets(labels: np.ndarray, classes: int) -> None:
    """Require class numbers below `classes`, or multi-hot rows of that width."""
    if labels.ndim == 1:
        wrong = ~np.isin(labels, np.arange(classes))
    elif labels.shape[1:] == (classes,):
        wrong = (~np.isin(labels, (0, 1))).sum(axis=1) + (labels.sum(axis=1) < 1) > 0
    else:
        raise ValueError(f"Rows of labels need {classes} columns. Their shape is {labels.shape}.")
    if wrong.any():
        raise ValueError(
            f"A label is a class number from 0 to {classes - 1}, or a row of zeros with at least "
            f"one 1. Row {wrong.argmax()} has {labels[wrong.argmax()].tolist()!r}."
        )


def listed_classes(labels: np.ndarray, width: int = 0) -> np.ndarray:
    """Each row's class numbers in ascending order, filled up with -1 to the longest row.

    >>> listed_classes(np.array([[0, 1, 0], [1, 0, 1]])).tolist()
    [[1, -1], [0, 2]]
    """
    if labels.ndim == 1:
        return labels[:, None].astype(int)
    counts = np.count_nonzero(labels, axis=1)
    listed = np.full((len(labels), max(counts.max(), width)), -1)
    listed[np.arange(listed.shape[1]) < counts[:, None]] = labels.nonzero()[1]
    return listed


def named_classes(row: np.ndarray, class_names: Sequence[str], between: str = SEPARATOR) -> str:
    """One row of `listed_classes` in words."""
    return between.join(class_names[number] for number in row if number >= 0)


def class_weights(
    choice: str | Mapping[str, float], labels: np.ndarray | None, class_names: Sequence[str]
) -> np.ndarray | None:
    """Each class's weight in the loss under a recipe's `class_weights`, unless they are equal.

    `labels` are the training images' class numbers, or `None` if they have several each.
    """
    if choice == "equal":
        return None
    if labels is None:
        raise ValueError("Classes can be weighted only where each image has one class.")
    if isinstance(choice, Mapping):
        check_picked([*choice], class_names)
        return np.array([choice.get(name, 1.0) for name in class_names], "float32")
    counts = np.bincount(labels.astype(int), minlength=len(class_names))
    return (counts.mean() / np.maximum(counts, 1)).astype("float32")


def other_classes(count: int) -> list[str]:
    """A note on the images that a choice of classes has removed, if there are any."""
    return [f"Not used: {count:,} images of classes that were not picked."] if count else []
