"""Tokens a second on the MSRC visual words: Mottle's samplers beside tomotopy's LDA."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import tomotopy

import mottle
from benchmarks.harness import best_seconds, data, print_table
from mottle import limits
from mottle.discovery.pictures import learning
from mottle.plugin_api import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.plugins.samplers.blocked import Blocked, Kernel
from mottle.plugins.samplers.collapsed import Collapsed

WORDS, TOPICS = 200, 15
SWEEPS = 10
"""In each timed call."""
THREADS = (1, 2)


class Problem(NamedTuple):
    tokens: Tokens
    model: Hyperparameters
    state: State


class Captured(BaseException):
    """Carries a `Problem` out through the pipeline, which is not needed further."""


class Capture(Sampler):
    def start(
        self, tokens: Tokens, model: Hyperparameters, state: State, *, seed: int, threads: int
    ) -> Chain:
        raise Captured(Problem(tokens, model, state))


def visual_words(prior: str) -> Problem:
    """What `discover` hands to its sampler, but of all the photos and not a sample."""
    learning._SITES = limits.MAX_TOKENS
    options = {"features": "filterbank", "words": WORDS, "topics": TOPICS, "prior": prior}
    try:
        mottle.discover(data() / "msrc/images", sampler=Capture(), **options)
    except Captured as captured:
        problem: Problem = captured.args[0]
        return problem
    raise RuntimeError("discover started no chain")


def ours(sampler: Sampler, problem: Problem, threads: int) -> Callable[[], object]:
    chain = sampler.start(*problem, seed=0, threads=threads)
    return lambda: [chain.sweep() for _ in range(SWEEPS)]


def theirs(problem: Problem, threads: int) -> Callable[[], object]:
    tokens, model, _ = problem
    peer = tomotopy.LDAModel(k=TOPICS, alpha=model.alpha, eta=float(model.beta.mean()), seed=1)
    peer.optim_interval = 0
    for first, last in pairwise(tokens.site_bounds):
        peer.add_doc(tokens.words[first:last].ravel().astype(str).tolist())
    peer.train(0, workers=threads)
    return partial(peer.train, SWEEPS, workers=threads)


def rows() -> Iterator[list[object]]:
    lda, slda = visual_words("image"), visual_words("gaussian")
    spatial = f"SLDA, {slda.tokens.candidates.shape[1]} candidates"
    makers = {
        "tomotopy, LDA": (lda, theirs),
        "blocked, LDA": (lda, partial(ours, Blocked())),
        f"blocked, {spatial}": (slda, partial(ours, Blocked())),
        f"collapsed, {spatial}": (slda, partial(ours, Collapsed())),
    }
    rivals = {f"{name} {n}": make(on, n) for name, (on, make) in makers.items() for n in THREADS}
    seconds = best_seconds(rivals, rounds=5)
    rates = {
        name: [on.tokens.words.size * SWEEPS / seconds[f"{name} {n}"] / 1e6 for n in THREADS]
        for name, (on, _) in makers.items()
    }
    peer_one, peer_two = rates["tomotopy, LDA"]
    for name, (one, two) in rates.items():
        yield [name, one, one / peer_one, two, two / peer_two, two / one]


if __name__ == "__main__":
    builds = f"Mottle {Kernel.__module__.rpartition('_')[2]}, tomotopy {tomotopy.isa}"
    print_table(
        f"Millions of tokens a second, {WORDS} visual words and {TOPICS} topics ({builds})",
        ["Sampler", "1 thread", "× tomotopy", "2 threads", "× tomotopy", "Gain from the second"],
        rows(),
    )
