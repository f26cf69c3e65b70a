"""Many runs: comparisons over seeds, and the papers' tables."""

from keras_capsules.studies.comparison import Comparison, compare
from keras_capsules.studies.plots import plot
from keras_capsules.studies.rows import read_rows
from keras_capsules.studies.tables import table
from keras_capsules.studies.verdicts import Verdict, verdicts

__all__ = ["Comparison", "Verdict", "compare", "plot", "read_rows", "table", "verdicts"]
