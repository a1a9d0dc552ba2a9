"""The inputs that docs/tissue.md names."""

from tests.points.tissues import simulate


def prepare(folder):
    table, _ = simulate(cells=600, samples=3, contrast=0.9)
    table[:1200].to_csv(folder / "cells.csv", index=False)
    table[1200:].to_csv(folder / "new-cells.csv", index=False)
    export = table.set_axis(["cut", "across", "down", "kind"], axis=1).assign(donor="A")
    export.to_csv(folder / "export.tsv", sep="\t", index=False)
