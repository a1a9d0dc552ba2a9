"""A third party's prior beside a built-in one: the speed of sampling, and what it is good for."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import mottle
from benchmarks.harness import best_seconds, print_table
from examples.geodesic.folds import folded_tissue
from examples.geodesic.mottle_geodesic import Geodesic
from mottle import gibbs
from mottle.authoring.templates.prior import Template
from mottle.contracts.priors import checked_candidates
from mottle.plugin_api import Hyperparameters, Prior, Sites, State
from mottle.plugins.priors.gaussian import Gaussian
from mottle.plugins.samplers.blocked import Blocked

POINTS, PARTICLES, WORDS, TOPICS, SWEEPS = 200_000, 3, 30, 8, 10
THREADS = (1, 2)
PRIORS = {
    "`gaussian`, built in": Gaussian(),
    "from `mottle plugins new`": Template(),
    "`geodesic`, the example": Geodesic(),
}


def sweeper(prior: Prior, sites: Sites, threads: int) -> Callable[[], object]:
    random = np.random.default_rng(0)
    words = random.integers(WORDS, size=(POINTS, 1)).repeat(PARTICLES, axis=1)
    candidates = checked_candidates(prior.assign(sites), POINTS, "prior")
    assert candidates.weights.shape[1] == 9
    tokens = gibbs.gather([gibbs.Item(words, candidates)], WORDS)
    model = Hyperparameters(1.0, np.ones((TOPICS, WORDS), np.float32))
    state = State(random.integers(TOPICS, size=words.shape, dtype=np.int32))
    chain = Blocked().start(tokens, model, state, seed=0, threads=threads)
    return lambda: [chain.sweep() for _ in range(SWEEPS)]


def speeds() -> Iterator[list[object]]:
    positions = np.random.default_rng(0).uniform(0, POINTS**0.5, (POINTS, 2))
    sites = Sites(positions[np.lexsort((positions // 6).T)], pitch=1.0)
    placing = best_seconds({name: partial(p.assign, sites) for name, p in PRIORS.items()}, 2)
    rivals = {f"{name} {n}": sweeper(p, sites, n) for name, p in PRIORS.items() for n in THREADS}
    seconds, built_in = best_seconds(rivals, rounds=9), next(iter(PRIORS))
    for name in PRIORS:
        row: list[object] = [name]
        for n in THREADS:
            own = seconds[f"{name} {n}"]
            row += [POINTS * PARTICLES * SWEEPS / own / 1e6, seconds[f"{built_in} {n}"] / own]
        yield [*row, placing[name]]


def agreements() -> Iterator[list[object]]:
    tissues = [folded_tissue(seed) for seed in range(10, 15)]
    for name, prior in {"`gaussian`": Gaussian(), "`geodesic`": Geodesic()}.items():
        scores = [
            adjusted_rand_score(regions, mottle.SpatialLDA(3, prior=prior).fit_predict(cells))
            for cells, regions in tissues
        ]
        yield [name, np.mean(scores), min(scores), max(scores)]


if __name__ == "__main__":
    print_table(
        f"Millions of tokens a second: {POINTS:,} points, {TOPICS} topics, nine candidates",
        ["Prior", "1 thread", "× built-in", "2 threads", "× built-in", "Seconds to assign, once"],
        speeds(),
    )
    print_table(
        "Adjusted Rand index on five made-up tissues with clefts",
        ["Prior", "Mean", "Lowest", "Highest"],
        agreements(),
    )
