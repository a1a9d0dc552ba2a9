"""Fit topics with no tuning: restart, stop when the likelihood settles, and choose their number."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mottle import gibbs
from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.discovery.options import DiscoverOptions
from mottle.registry import Plugins
from mottle.steps import Context, Portion

ROUND = 10
"""Sweeps between two looks at the likelihood."""
_MAX_ROUNDS = 50
_SETTLED = 1e-3
"""A round that gains less than this, in nats a token, is the last."""
_PROBE_SITES = 20_000


class Start(NamedTuple):
    topics: Integers
    """(S, P) int32: each token's first topic."""
    beta: Floats
    """(K, W) float32: the prior of each topic's words."""


class Fit(NamedTuple):
    topics: Floats
    """(K, W): word probabilities, the topic with the most tokens first."""
    trace: list[float]
    """The log likelihood of a token after each round."""


def fit(
    tokens: Tokens,
    propose: Callable[[np.random.Generator], Start],
    options: DiscoverOptions,
    plugins: Plugins,
    context: Context,
) -> Fit:
    """The likeliest of the chains that begin at `options.restarts` proposed starts."""
    assert options.restarts, "the options are settled"
    saved = context.resume()
    first = saved.note["restart"] if saved else 0
    best = Fit(saved.arrays["best"], saved.note["best"]) if saved and first else None
    for restart in range(first, options.restarts):
        rng = np.random.default_rng([options.seed, restart])
        seed, start = int(rng.integers(2**32)), propose(rng)
        state, trace = State(start.topics), []
        if saved and restart == first:
            trace = list(saved.note["trace"])
            state = State(saved.arrays["topics"], saved.arrays["choices"], ROUND * len(trace))
        part = Portion(context, restart / options.restarts, (restart + 1) / options.restarts)
        with plugins.use("sampler", Sampler) as sampler:
            model = Hyperparameters(options.settled_alpha, start.beta)
            chain = sampler.start(tokens, model, state, seed=seed, threads=context.threads)
            offer = partial(context.checkpoint, partial(_snapshot, chain, restart, trace, best))
            topics = _converge(chain, tokens, model, trace, options.sweeps, part.advance, offer)
        if best is None or trace[-1] > best.trace[-1]:
            best = Fit(topics, trace)
    assert best
    return best


def log_likelihood(words: Integers, mix: Floats, topics: Floats) -> float:
    """The mean log probability of (S, P) `words` under each site's (S, K) local `mix`."""
    return float(np.log(np.einsum("sk,spk->sp", mix, topics.T[words])).mean(dtype=np.float64))


def choose(scores: Mapping[int, float], measure: str) -> dict[str, Any]:
    """Pick the number of topics with the best score, and say why, for run.json and the report."""
    chosen = max(scores, key=scores.__getitem__)
    rounded = [round(float(score), 4) for score in scores.values()]
    return {"chosen": chosen, "measure": measure, "topics": list(scores), "scores": rounded}


def _converge(
    chain: Chain,
    tokens: Tokens,
    model: Hyperparameters,
    trace: list[float],
    sweeps: int | None,
    advance: Callable[[float], None],
    offer_checkpoint: Callable[[], None],
) -> Floats:
    """Run rounds, extending `trace`, for `sweeps` or until it settles; return the topics."""
    rounds = math.ceil(sweeps / ROUND) if sweeps else _MAX_ROUNDS
    probe = _probe(tokens)

    def report(share: float) -> None:
        done = len(trace) + share
        advance(done / (rounds if sweeps else done + 2))

    while True:
        counts = gibbs.average(chain, ROUND, report)
        topics = gibbs.normalised(counts.topic_word + model.beta)
        mix = gibbs.local_mix(probe, counts.document_topic, model.alpha)
        trace.append(log_likelihood(probe.words, mix, topics))
        settled = len(trace) > 1 and trace[-1] - trace[-2] < _SETTLED
        if len(trace) >= rounds or (settled and not sweeps):
            return topics[np.argsort(-counts.topic_word.sum(axis=1), kind="stable")]
        offer_checkpoint()


def _probe(tokens: Tokens) -> Tokens:
    """Evenly spread sites on which to follow the likelihood. Their bounds are not used."""
    some = slice(None, None, 1 + len(tokens.words) // _PROBE_SITES)
    words, candidates, weights = tokens.words[some], tokens.candidates[some], tokens.weights[some]
    return replace(tokens, words=words, candidates=candidates, weights=weights)


def _snapshot(chain: Chain, restart: int, trace: list[float], best: Fit | None) -> Bundle:
    state = chain.state()
    assert state.choices is not None
    note = {"restart": restart, "trace": trace, "best": best.trace if best else []}
    arrays = {"topics": state.topics, "choices": state.choices}
    return Bundle(note, {**arrays, **({"best": best.topics} if best else {})})
