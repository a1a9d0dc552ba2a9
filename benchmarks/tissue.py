"""Points: quality and speed beside k-means on neighbourhoods, and growth with size.

`python -m benchmarks.tissue` runs `speed`, `growth` and `real`; name one of these, or `simulated`.
"""

import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import mottle
from benchmarks.harness import MOTTLE, Cost, data, print_table, process_cost, score
from benchmarks.peers.tissue_kmeans import cluster
from mottle import gibbs
from mottle.discovery.points.model import tokens_of
from mottle.discovery.points.tissue import arrange
from mottle.parallel import available_threads
from mottle.registry import Plugins, configure
from tests.points.tissues import TISSUES, blobs, simulate

SEEDS = range(3)
KMEANS = [sys.executable, "-m", "benchmarks.peers.tissue_kmeans"]
HEADER = [
    *("Data", "Cells", "Topics", "k-means, 60 neighbours", "k-means, Mottle's neighbourhoods"),
    *("Mottle", "Mottle, auto", "Topics chosen"),
]

Case = tuple[pd.DataFrame, Callable[[np.ndarray], float]]
"""A table, and what scores a labeling of it."""


def on_our_neighbourhoods(table: pd.DataFrame, count: int, scale: float, seed: int) -> np.ndarray:
    """k-means on exactly Mottle's features: its prior's weights, at the scale that it chose."""
    words, groups = (pd.factorize(table[name])[0] for name in ("cell_type", "sample"))
    positions = table.filter(["x", "y", "z"]).to_numpy(float)
    samples = [sample for _, sample in arrange(positions, None, words, groups)]
    prior = configure("prior", "neighbourhood", {})
    plugins = Plugins({"prior": "neighbourhood"}, {"prior": prior})
    tokens = tokens_of(samples, words.max() + 1, scale, 1, plugins)
    documents, kinds = gibbs.membership(tokens), np.eye(tokens.n_words, dtype=np.float32)
    mixes = gibbs.normalised(documents @ (documents.T @ kinds[tokens.words[:, 0]]))
    found = KMeans(count, random_state=seed).fit_predict(mixes)
    return found[np.argsort(np.concatenate([sample.rows for sample in samples]))]


def compare(name: str, count: int, cases: Iterable[Case]) -> list[object]:
    scores, chosen = [], []
    for seed, (table, judge) in enumerate(cases):
        ours, auto = (mottle.discover(table, topics=each, seed=seed) for each in (count, "auto"))
        labelings = [
            cluster(table, count, seed),
            on_our_neighbourhoods(table, count, ours.run["summary"]["scale"], seed),
            *(pd.read_csv(r.folder / "labels.csv", usecols=["topic"]).topic for r in (ours, auto)),
        ]
        scores.append(list(map(judge, labelings)))
        chosen.append(str(auto.run["summary"]["topics"]))
    means = [f"{mean:.3f}" for mean in np.mean(scores, axis=0)]
    return [name, f"{len(table):,}", count, *means, ", ".join(chosen)]


def real(scratch: Path) -> None:
    def row(name: str) -> list[object]:
        def judge(topics: np.ndarray) -> float:
            pd.DataFrame({"topic": topics}).to_csv(scratch / "labels.csv", index=False)
            truth = data() / f"tissue/{name}-truth.csv"
            return score("points", scratch / "labels.csv", truth)["ari"]

        return compare(name, 4, [(pd.read_csv(data() / f"tissue/{name}.csv"), judge)] * len(SEEDS))

    print_table("Real tissue: ARI, mean of three seeds", HEADER, map(row, ("spleen", "starmap")))


def simulated(_: Path) -> None:
    def row(name: str) -> list[object]:
        tissues = (simulate(**TISSUES[name], seed=seed) for seed in SEEDS)
        cases = ((table, partial(adjusted_rand_score, truth)) for table, truth in tissues)
        return compare(name, TISSUES[name]["regions"], cases)

    print_table("Simulated tissue: ARI, mean of three tissues", HEADER, map(row, TISSUES))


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


def save_tissue(path: Path, **shape: int) -> None:
    simulate(blobs, regions=4, types=27, **shape)[0].to_csv(path, index=False)


def growth(scratch: Path) -> None:
    def row(label: str, samples: int, dimensions: int) -> list[object]:
        costs = []
        for cells in (250_000, 2_500_000):
            shape = {"cells": cells // samples, "samples": samples, "dimensions": dimensions}
            with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's
                apart.submit(save_tissue, scratch / "in.csv", **shape).result()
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
    parts = {part.__name__: part for part in (real, simulated, speed, growth)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or ["speed", "growth", "real"]:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
