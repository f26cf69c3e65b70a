"""Every cell of the two papers' tables, as the arguments of one training run.

python -m benchmarks.cells    # prints each cell's published error and its command
"""

import shlex
from typing import NamedTuple

ENTROPY = "Entropy Voting Between Capsules"
DILUTION = "Reducing the dilution"


class Cell(NamedTuple):
    table: str
    row: str
    published: float
    """The paper's test error, in percent."""
    data: str
    model: str
    preset: str
    recipe: str
    settings: dict

    def command(self):
        words = ["keras-capsules", "train", self.data, "--model", self.model]
        words += ["--preset", self.preset, "--recipe", self.recipe]
        for key, value in self.settings.items():
            text = f"[{','.join(value)}]" if isinstance(value, list) else value
            words += ["--set", f"{key}={text}"]
        return shlex.join(words)


def entropy_cells(table, row, data, model, errors, decoder=False, terms=None):
    """A row's two cells: without augmentation, and with it."""
    settings = {"model.terms": terms} if terms else {}
    if data == "smallnorb" and model != "efficient_capsnet":  # as the parameter counts imply
        settings["data.cameras"] = 1
    for augmented, error in zip(("", "_augmented"), errors, strict=True):
        recipe = f"entropy_voting{augmented}{'_decoder' * decoder}"
        name = f"{data}, {row}{augmented.replace('_', ', ')}"
        yield Cell(f"{ENTROPY}, Table {table}", name, error, data, model, data, recipe, settings)


def dilution_cell(table, row, error, preset, **options):
    data = preset.removesuffix("_8")
    settings = {f"model.{key}": value for key, value in options.items()}
    name = f"{DILUTION}, Table {table}"
    return Cell(
        name, f"{preset}, {row}", error, data, "capsnet", preset, f"sabour_{data}", settings
    )


def all_cells():
    for data, model, decoder, errors in [
        ("mnist", "entropy_capsnet", False, (0.28, 0.23)),
        ("mnist", "entropy_capsnet", True, (0.34, 0.31)),
        ("mnist", "capsnet", True, (0.57, 0.35)),
        ("mnist", "efficient_capsnet", True, (0.41, 0.37)),
        ("mnist", "hvc_capsnet", False, (0.48, 0.38)),
        ("smallnorb", "entropy_capsnet", False, (2.61, 3.84)),
        ("smallnorb", "entropy_capsnet", True, (2.97, 4.65)),
        ("smallnorb", "efficient_capsnet", True, (10.58, 9.25)),
        ("smallnorb", "capsnet", True, (12.88, 11.6)),
    ]:
        yield from entropy_cells(1, model + " with decoder" * decoder, data, model, errors, decoder)

    for terms, mnist, smallnorb in [
        (["child_entropy", "parent_entropy", "divergence"], (0.28, 0.23), (2.61, 3.84)),
        (["child_entropy", "parent_entropy"], (0.37, 0.31), (3.86, 5.13)),
        (["parent_entropy", "divergence"], (0.33, 0.29), (3.03, 4.00)),
        (["divergence"], (0.50, 0.43), (4.31, 6.04)),
        (["parent_entropy"], (0.36, 0.30), (3.63, 4.15)),
    ]:
        for data, errors in ("mnist", mnist), ("smallnorb", smallnorb):
            yield from entropy_cells(
                3, " ".join(terms), data, "entropy_capsnet", errors, terms=terms
            )

    for table, preset, errors in [
        (1, "mnist", (0.3802, 0.3604, 0.3308)),
        (1, "multimnist", (5.82, 5.33, 5.12)),
        (2, "cifar10_8", (16.15, 14.67, 14.31)),
        (2, "cifar10", (14.24, 13.72, 14.11)),
    ]:
        for name, error in zip(("squash", "ci_squash", "power"), errors, strict=True):
            yield dilution_cell(table, name, error, preset, primary_activation=name)
    for n, error in (3, 14.99), (6, 14.31), (9, 14.62):
        yield dilution_cell(
            4, f"power {n}", error, "cifar10_8", primary_activation="power", power=n
        )
    for decay, error in (3e-5, 19.15), (1e-5, 16.16), (3e-6, 16.16):
        yield dilution_cell(3, f"weight decay {decay}", error, "cifar10_8", weight_decay=decay)
    for rate, error in (0.5, 17.76), (0.2, 17.54), (0.1, 16.93):
        yield dilution_cell(3, f"dropout {rate}", error, "cifar10_8", dropout=rate)


CELLS = list(all_cells())

if __name__ == "__main__":
    for cell in CELLS:
        print(f"# {cell.table}: {cell.row}: {cell.published}%\n{cell.command()}")
