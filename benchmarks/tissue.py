"""Points: quality and speed beside k-means on neighbourhoods, and growth with size.

`python -m benchmarks.tissue` runs all three parts; name `quality`, `speed` or `growth` for one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mottle
from benchmarks.harness import MOTTLE, Cost, data, print_table, process_cost, score
from benchmarks.tissue_kmeans import cluster
from mottle.discovery.points.model import tokens_of
from mottle.discovery.points.niches import Neighbourhoods
from mottle.discovery.points.tissue import arrange
from mottle.parallel import available_threads
from mottle.registry import Plugins, configure
from tests.points.tissues import TISSUES, blobs, simulate

SEEDS = range(3)
KMEANS = [sys.executable, "-m", "benchmarks.tissue_kmeans"]


def niches(table: pd.DataFrame, count: int, scale: float, seed: int) -> np.ndarray:
    """k-means on exactly Mottle's neighbourhoods: its start, with no sampler."""
    words, groups = (pd.factorize(table[name], sort=True)[0] for name in ("cell_type", "sample"))
    positions = table.filter(["x", "y", "z"]).to_numpy(float)
    samples = [sample for _, sample in arrange(positions, None, words, groups)]
    plugins = Plugins({"prior": "neighbourhood"}, {"prior": configure("prior", "neighbourhood", {})})
    around = Neighbourhoods(tokens_of(samples, words.max() + 1, scale, 1, plugins))
    found = around.niches(count, np.random.default_rng(seed), tries=3)
    return found[np.argsort(np.concatenate([sample.rows for sample in samples]))]


def labelings(table: pd.DataFrame, count: int, seed: int) -> list[np.ndarray]:
    result = mottle.discover(table, topics=count, seed=seed)
    start = niches(table, count, result.run["summary"]["scale"], seed)
    return [cluster(table, count, seed), start, result.table["topic"].to_numpy()]


def quality(scratch: Path) -> None:
    def real(name: str) -> list[object]:
        def judge(topics: np.ndarray) -> float:
            pd.DataFrame({"topic": topics}).to_csv(scratch / "labels.csv", index=False)
            truth = data() / f"tissue/{name}-truth.csv"
            return score("points", scratch / "labels.csv", truth)["ari"]

        table = pd.read_csv(data() / f"tissue/{name}.csv")
        scores = [list(map(judge, labelings(table, 4, seed))) for seed in SEEDS]
        return [name, f"{len(table):,}", 4, *np.mean(scores, axis=0)]

    def simulated(name: str) -> list[object]:
        scores, count = [], TISSUES[name]["regions"]
        for seed in SEEDS:
            table, truth = simulate(**TISSUES[name], seed=seed)
            scores.append([adjusted_rand_score(truth, each) for each in labelings(table, count, seed)])
        return [f"simulated: {name}", f"{len(table):,}", count, *np.mean(scores, axis=0)]

    print_table(
        "Tissue: ARI, mean of three seeds",
        ["Data", "Cells", "Topics", "k-means, 60 neighbours", "Mottle's start", "Mottle"],
        (real(name) if name not in TISSUES else simulated(name) for name in ["spleen", "starmap", *TISSUES]),
    )


def discover(path: Path, scratch: Path, threads: int) -> Cost:
    options = ["--topics", 4, "--threads", threads, "--quiet", "--overwrite"]
    return process_cost([*MOTTLE, "discover", path, "--out", scratch / "out", *options], threads)


def speed(scratch: Path) -> None:
    def row(name: str, threads: int) -> list[object]:
        path = data() / f"tissue/{name}.csv"
        peer = [*KMEANS, path, scratch / "kmeans.csv", threads]
        turns = [(process_cost(peer, threads), discover(path, scratch, threads)) for _ in range(3)]
        theirs, ours = map(min, zip(*turns, strict=True))
        memory = f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}"
        return [name, threads, theirs.seconds, ours.seconds, theirs.seconds / ours.seconds, memory]

    counts = sorted({1, available_threads()})
    print_table(
        "Tissue: whole process, best of three",
        ["Data", "Threads", "k-means, s", "Mottle, s", "Times as fast", "Peak MB of each"],
        (row(name, threads) for name in ("spleen", "starmap") for threads in counts),
    )


def growth(scratch: Path) -> None:
    def row(label: str, samples: int, dimensions: int) -> list[object]:
        costs = []
        for cells in (250_000, 2_500_000):
            shape = {"cells": cells // samples, "samples": samples, "dimensions": dimensions}
            simulate(blobs, regions=4, types=27, **shape)[0].to_csv(scratch / "in.csv", index=False)
            costs.append(discover(scratch / "in.csv", scratch, available_threads()))
        small, large = costs
        ratio = large.seconds / small.seconds
        return [label, small.seconds, large.seconds, ratio, f"{large.megabytes:,.0f}"]

    shapes = [("one sample", 1, 2), ("30 samples", 30, 2), ("one sample in 3-D", 1, 3)]
    print_table(
        "Tissue: ten times the cells",
        ["Data", "250,000 cells, s", "2,500,000 cells, s", "Ratio", "Peak MB"],
        (row(*shape) for shape in shapes),
    )


def main(names: list[str] | None = None) -> None:
    parts = {part.__name__: part for part in (quality, speed, growth)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
