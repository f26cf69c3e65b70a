"""Rewrite the docs' tables of figures, and their one plot, from benchmarks/results.

python -m benchmarks.report

A table stands between `<!-- table NAME -->` and `<!-- end -->`, where NAME is a function of a
module in `benchmarks`, such as `papers.headlines.table`. Words after NAME are its arguments.
"""

import importlib
import re
from pathlib import Path

from benchmarks.papers import rotation
from keras_capsules.runs.pretrained import PRETRAINED

PAGES = [*Path(__file__).parents[1].glob("docs/*.md"), *PRETRAINED.glob("*/CARD.md")]


def rendered(text):
    def table(match):
        name, *arguments = match[1].split()
        module, _, name = name.rpartition(".")
        function = getattr(importlib.import_module(f"benchmarks.{module}"), name)
        return f"<!-- table {match[1]} -->\n{function(*arguments)}<!-- end -->"

    return re.sub(r"<!-- table (.+?) -->\n.*?<!-- end -->", table, text, flags=re.S)


def main():
    for page in PAGES:
        page.write_text(rendered(page.read_text("utf-8")), "utf-8")
    rotation.save_plot()


if __name__ == "__main__":
    main()
