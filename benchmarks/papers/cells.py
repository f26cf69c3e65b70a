"""Print each cell of the papers' tables, with its published error and its command.

python -m benchmarks.papers.cells
"""

from keras_capsules.studies.papers.cells import CELLS

if __name__ == "__main__":
    for cell in CELLS:
        published = f"{cell.published}%" if cell.published else "not in the paper"
        print(f"# {cell.table}: {cell.row}: {published}\nkeras-capsules train {cell.arguments()}")
