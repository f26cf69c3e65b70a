"""Every cell of the two papers' tables, and a few controls, as the arguments of one run."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from keras_capsules.ops.entropy import TERMS


class Cell(NamedTuple):
    table: str
    """The paper, its table's number and the data, as in `entropy-1-mnist`."""
    row: str
    published: float | None
    """The paper's test error, in percent."""
    data: str
    model: str
    preset: str | None
    recipe: str
    settings: dict[str, Any]

    @property
    def published_text(self) -> str:
        return f"{self.published:.2f}%" if self.published else ""

    def changed(self, settings: dict[str, Any]) -> Self:
        return self._replace(settings=self.settings | settings)

    def arguments(self) -> str:
        """For `keras-capsules train`. Cells with the same arguments share their runs."""
        preset = ["--preset", self.preset] if self.preset else []
        words = [self.data, "--model", self.model, *preset, "--recipe", self.recipe]
        for key, value in self.settings.items():
            text = f"[{','.join(value)}]" if isinstance(value, list) else value
            words += ["--set", f"{key}={text}"]
        return shlex.join(words)


def entropy_cells(
    table: int | str,
    row: str,
    data: str,
    model: str,
    errors: Sequence[float | None],
    decoder: bool = False,
    **options: Any,
) -> Iterator[Cell]:
    """A row's cell without augmentation and, if it has two errors, its cell with."""
    settings = {f"model.{key}": value for key, value in options.items()}
    if data == "smallnorb" and model == "capsnet":  # as its parameter count implies
        settings["data.cameras"] = 1
    for augmented, error in zip(("", "_augmented"), errors, strict=False):
        recipe = f"entropy_voting{augmented}{'_decoder' * decoder}"
        name = f"{row}{augmented.replace('_', ', ')}"
        yield Cell(f"entropy-{table}-{data}", name, error, data, model, data, recipe, settings)


def entropy_table_1() -> Iterator[Cell]:
    for data, model, decoder, errors in [
        ("mnist", "entropy_capsnet", False, (0.28, 0.23)),
        ("mnist", "cnn", False, (None, None)),
        ("mnist", "entropy_capsnet", True, (0.34, 0.31)),
        ("mnist", "efficient_capsnet", True, (0.41, 0.37)),
        ("mnist", "capsnet", True, (0.57, 0.35)),
        ("mnist", "hvc_capsnet", False, (0.48, 0.38)),
        ("smallnorb", "entropy_capsnet", False, (2.61, 3.84)),
        ("smallnorb", "cnn", False, (None, None)),
        ("smallnorb", "entropy_capsnet", True, (2.97, 4.65)),
        ("smallnorb", "efficient_capsnet", True, (10.58, 9.25)),
        ("smallnorb", "capsnet", True, (12.88, 11.6)),
    ]:
        yield from entropy_cells(1, model + " with decoder" * decoder, data, model, errors, decoder)
    for model, error in ("entropy_capsnet", 2.61), ("cnn", None):  # the count allows this too
        for cell in entropy_cells(1, f"{model}, one camera", "smallnorb", model, [error]):
            yield cell.changed({"data.cameras": 1})


def entropy_table_3() -> Iterator[Cell]:
    """The child entropy cancels in the softmax, so five rows are three models."""
    for row, options, mnist, smallnorb in [
        ("all three terms", {}, (0.28, 0.23), (2.61, 3.84)),
        ("parent entropy and divergence", {}, (0.33, 0.29), (3.03, 4.00)),
        ("both entropies", {"terms": [TERMS[1]]}, (0.37, 0.31), (3.86, 5.13)),
        ("parent entropy", {"terms": [TERMS[1]]}, (0.36, 0.30), (3.63, 4.15)),
        ("divergence", {"terms": [TERMS[2]]}, (0.50, 0.43), (4.31, 6.04)),
    ]:
        for data, errors in ("mnist", mnist), ("smallnorb", smallnorb):
            yield from entropy_cells(3, row, data, "entropy_capsnet", errors, False, **options)


def entropy_readings() -> Iterator[Cell]:
    readings: dict[str, dict] = {
        "corrected Eq. 10, literal parents": {},
        "printed Eq. 10": {"moments": "printed"},
        "centred parents": {"center": True},
    }
    for row, options in readings.items():
        yield from entropy_cells("readings", row, "mnist", "entropy_capsnet", [None], **options)


def dilution_tables() -> Iterator[Cell]:
    def cell(table: int, row: str, error: float, preset: str, **options: Any) -> Cell:
        data = preset.removesuffix("_8")
        settings = {f"model.{key}": value for key, value in options.items()}
        name = f"dilution-{table}-{preset}"
        return Cell(name, row, error, data, "capsnet", preset, f"sabour_{data}", settings)

    for table, preset, errors in [
        (1, "mnist", (0.3802, 0.3604, 0.3308)),
        (1, "multimnist", (5.82, 5.33, 5.12)),
        (2, "cifar10_8", (16.15, 14.67, 14.31)),
        (2, "cifar10", (14.24, 13.72, 14.11)),
        (3, "cifar10_8", (16.15, 14.67, 14.31)),
    ]:
        for name, error in zip(("squash", "ci_squash", "power"), errors, strict=True):
            yield cell(table, name, error, preset, primary_activation=name)
    crops = {"model.crop": 24, "model.standardize": True}  # the images as CapsNet sees them
    yield Cell("dilution-2-cifar10_8", "cnn", None, "cifar10", "cnn", None, "sabour_cifar10", crops)
    for decay, error in (3e-5, 19.15), (1e-5, 16.16), (3e-6, 16.16):
        yield cell(3, f"weight decay {decay}", error, "cifar10_8", weight_decay=decay)
    for rate, error in (0.5, 17.76), (0.2, 17.54), (0.1, 16.93):
        yield cell(3, f"dropout {rate}", error, "cifar10_8", dropout=rate)
    for n, error in (3, 14.99), (6, 14.31), (9, 14.62):
        power = {"power": n} if n != 6 else {}  # the default, as in Table 2
        yield cell(4, f"power {n}", error, "cifar10_8", primary_activation="power", **power)


CELLS = [*entropy_table_1(), *entropy_table_3(), *entropy_readings(), *dilution_tables()]


def cells_of(table: str) -> list[Cell]:
    return [cell for cell in CELLS if cell.table == table]
