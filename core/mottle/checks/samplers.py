"""Check a sampler against the exact posterior, and against the rest of its contract."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from mottle.arrays import Array, Floats, Integers
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.errors import PluginError

_BURN_IN = 50
_STRETCHES = 40
"""The spread among this many stretches of a chain gives the standard error of its averages."""
_STANDARD_ERRORS = 6
_SLOWEST_MIXING = 20
"""Sweeps for one independent draw. A slower chain gets no more tolerance than this."""


def check_sampler(sampler: Sampler, *, sweeps: int = 3000, seed: int = 0) -> None:
    """Raise `PluginError`, saying what to mend, unless `sampler` keeps its contract.

    The sampler runs for `sweeps` sweeps on each of a few corpora so small that every assignment
    of topics and documents can be listed; more sweeps find smaller biases. Larger corpora then
    show whether its counts, seeds, threads and resumed states behave.
    """
    for case in _tiny_cases():
        _check_posterior(sampler, case, sweeps, seed)
    for n_candidates in (1, 3):
        _check_repeatable(sampler, _larger_case(n_candidates), seed)


def exact_posterior(tokens: Tokens, model: Hyperparameters) -> tuple[Integers, Integers, Floats]:
    """Every assignment's topics and choices, both (assignments, S · P), and its probability."""
    n_topics, words = len(model.beta), tokens.words.ravel()
    sites = np.arange(words.size) // tokens.words.shape[1]
    options = [product(range(n_topics), np.flatnonzero(tokens.weights[site])) for site in sites]
    topics, choices = np.array(list(product(*options))).transpose(2, 0, 1)
    documents, beta = tokens.candidates[sites, choices], model.beta.astype(np.float64)

    # By the chain rule: each token's probability, given the counts of the tokens before it.
    probability = tokens.weights[sites, choices].prod(axis=1, dtype=np.float64)
    for i, word in enumerate(words):
        topic = topics[:, i]
        same_topic = topics[:, :i] == topics[:, i, None]
        same_document = documents[:, :i] == documents[:, i, None]
        n_jk, n_j = (same_topic & same_document).sum(axis=1), same_document.sum(axis=1)
        probability *= (n_jk + model.alpha) / (n_j + n_topics * model.alpha)
        if model.fixed:
            probability *= beta[topic, word]
        else:
            n_kw, n_k = (same_topic & (words[:i] == word)).sum(axis=1), same_topic.sum(axis=1)
            probability *= (n_kw + beta[topic, word]) / (n_k + beta.sum(axis=1)[topic])
    return topics, choices, probability / probability.sum()


@dataclass(frozen=True)
class _Case:
    name: str
    tokens: Tokens
    model: Hyperparameters
    advice: str = ""
    """The likely mistake, if this is the first case to fail."""

    def start(
        self, sampler: Sampler, seed: int, threads: int = 1, state: State | None = None
    ) -> Chain:
        state = state or State(_frozen(np.zeros(self.tokens.words.shape), np.int32))
        return sampler.start(self.tokens, self.model, state, seed=seed, threads=threads)

    def failure(self, message: str) -> PluginError:
        return PluginError(f"{self.name}: {message}")


def _frozen(values: object, dtype: type[np.generic]) -> Array:
    """Read-only, as a sampler's input may be."""
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


def _tokens(
    words: object, candidates: object, weights: object, sites: object, documents: object
) -> Tokens:
    checked_words = _frozen(words, np.int32)
    return Tokens(
        checked_words,
        _frozen(candidates, np.int32),
        _frozen(weights, np.float32),
        _frozen(sites, np.int64),
        _frozen(documents, np.int64),
        n_words=int(checked_words.max()) + 1,
    )


def _tiny_cases() -> Iterator[_Case]:
    """Two items each. A case adds one thing to those before it, so a failure points to a cause."""
    even = Hyperparameters(0.3, np.broadcast_to(np.float32(0.4), (2, 3)))
    uneven = Hyperparameters(0.3, _frozen([[2, 0.2, 0.5], [0.3, 1.2, 0.1]], np.float32))
    words = [[0], [1], [0], [2], [1], [0]]
    plain = _tokens(words, [[0], [0], [0], [1], [1], [1]], [[1]] * 6, [0, 3, 6], [0, 1, 2])
    yield _Case(
        "plain LDA",
        plain,
        even,
        "Take the token out of every count, then draw its topic in proportion to "
        "(n[k,w] + beta[k,w]) / (n[k] + sum(beta[k])) * (n[j,k] + alpha).",
    )
    yield _Case(
        "uneven beta", plain, uneven, "Use beta[k,w], and each topic's own sum of beta, throughout."
    )

    candidates = [[0, 1, 2], [0, 1, 0], [2, 1, 0], [2, 3, 0], [4, 5, 4], [4, 5, 4]]
    weights = [[3, 2, 1], [1, 2, 0], [0, 1, 1], [2, 1, 0], [0.3, 0.1, 0], [0, 1, 1]]
    spatial = _tokens(words, candidates, weights, [0, 4, 6], [0, 4, 6])
    yield _Case(
        "several documents",
        spatial,
        replace(uneven, alpha=0.15),
        "Draw the document in proportion to weight * (n[j,k] + alpha) / (n[j] + K * alpha), "
        "where k is the topic just drawn, not the one that the token had before.",
    )
    yield _Case(
        "particles",
        _tokens(
            [[0, 1], [2, 0], [1, 1]], [[0, 1], [1, 0], [2, 3]], [[3, 1]] * 3, [0, 2, 3], [0, 2, 4]
        ),
        uneven,
        "Give each of a site's tokens its own word, topic, document and random numbers.",
    )
    known = _frozen([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]], np.float32)
    yield _Case(
        "fixed topics",
        spatial,
        Hyperparameters(0.3, known, fixed=True),
        "With `fixed`, a word's probability is beta[k,w] itself: add no counts to it.",
    )
    yield _Case(
        "eleven topics",
        _tokens(
            [[0], [1], [0]],
            [[0, 1], [0, 1], [2, 2]],
            [[1, 2], [2, 1], [1, 0]],
            [0, 2, 3],
            [0, 2, 3],
        ),
        Hyperparameters(0.1, _frozen(np.linspace([0.2, 2], [2, 0.2], 11), np.float32)),
        "Look at the topics past the first vector's width, and at the padding after the last.",
    )


def _larger_case(n_candidates: int) -> _Case:
    """Twelve items, each a row of 20 documents: enough to give several threads work."""
    random = np.random.default_rng(0)
    n_items, n_sites, n_documents = 12, 700, 20
    nearest = np.arange(n_sites) * (n_documents - n_candidates + 1) // n_sites
    first = (np.arange(n_items)[:, None] * n_documents + nearest).reshape(-1, 1)
    tokens = _tokens(
        random.integers(40, size=(len(first), 2)),
        first + np.arange(n_candidates),
        random.uniform(0.1, 1, (len(first), n_candidates)),
        np.arange(n_items + 1) * n_sites,
        np.arange(n_items + 1) * n_documents,
    )
    beta = _frozen(random.uniform(0.01, 1, (5, tokens.n_words)), np.float32)
    return _Case(
        f"{tokens.words.size} tokens, C={n_candidates}", tokens, Hyperparameters(0.1, beta)
    )


def _events(tokens: Tokens, n_topics: int, topics: Integers, choices: Integers) -> dict[str, Array]:
    """Whether each of some telling things holds in each assignment."""
    n_tokens = tokens.words.size
    documents = tokens.candidates[np.arange(n_tokens) // tokens.words.shape[1], choices]
    events = {}
    for i in range(n_tokens):
        for topic in range(n_topics):
            events[f"token {i} has topic {topic}"] = topics[:, i] == topic
        for choice in range(tokens.candidates.shape[1]):
            events[f"token {i} chooses candidate {choice}"] = choices[:, i] == choice
    for a, b in combinations(range(n_tokens), 2):
        topic_shared = topics[:, a] == topics[:, b]
        document_shared = documents[:, a] == documents[:, b]
        events[f"tokens {a} and {b} share a topic"] = topic_shared
        events[f"tokens {a} and {b} share a document"] = document_shared
        events[f"tokens {a} and {b} share a document but no topic"] = (
            document_shared & ~topic_shared
        )
    return events


def _check_posterior(sampler: Sampler, case: _Case, sweeps: int, seed: int) -> None:
    chain, states = case.start(sampler, seed), []
    sweeps -= sweeps % -_STRETCHES
    for _ in range(_BURN_IN + sweeps):
        chain.sweep()
        states.append(chain.state())
    _check_counts(chain, case)
    if np.shares_memory(states[-1].topics, states[-2].topics):
        raise case.failure("a later sweep changed an earlier state(). Return copies.")
    topics = np.array([state.topics for state in states[_BURN_IN:]]).reshape(sweeps, -1)
    choices = np.array([state.choices for state in states[_BURN_IN:]]).reshape(sweeps, -1)

    n_topics = len(case.model.beta)
    all_topics, all_choices, probability = exact_posterior(case.tokens, case.model)
    exact = _events(case.tokens, n_topics, all_topics, all_choices)
    for event, happened in _events(case.tokens, n_topics, topics, choices).items():
        expected, seen = probability[exact[event]].sum(), happened.mean()
        independent = max(expected * (1 - expected), 0) / sweeps
        measured = happened.reshape(_STRETCHES, -1).mean(axis=1).var(ddof=1) / _STRETCHES
        variance = np.clip(measured, independent, _SLOWEST_MIXING * independent)
        if abs(seen - expected) > _STANDARD_ERRORS * variance**0.5 + 1e-9:
            raise case.failure(
                f"{event} in {seen:.1%} of sweeps, but in {expected:.1%} of the exact posterior. "
                f"{case.advice}"
            )


def _check_counts(chain: Chain, case: _Case) -> None:
    tokens, state, n_topics = case.tokens, chain.state(), len(case.model.beta)
    for name, values, end in [
        ("topics", state.topics, n_topics),
        ("choices", state.choices, tokens.candidates.shape[1]),
    ]:
        if values is None or values.shape != tokens.words.shape:
            raise case.failure(f"state().{name} must have the shape of `words`, (S, P).")
        if values.min() < 0 or values.max() >= end:
            raise case.failure(f"state().{name} must lie from 0 to {end - 1}.")
    assert state.choices is not None
    if not np.take_along_axis(tokens.weights, state.choices, axis=1).all():
        raise case.failure("a token chose a candidate of weight zero. Never draw padding.")

    n_kw = np.zeros(case.model.beta.shape)
    np.add.at(n_kw, (state.topics, tokens.words), 1)
    if not np.array_equal(chain.topic_word_counts(), n_kw):
        raise case.failure("topic_word_counts() must be (K, W) and count the tokens of state().")
    n_jk = np.zeros((tokens.document_bounds[-1], n_topics))
    np.add.at(n_jk, (np.take_along_axis(tokens.candidates, state.choices, axis=1), state.topics), 1)
    if not np.array_equal(chain.document_topic_counts(), n_jk):
        raise case.failure(
            "document_topic_counts() must be (D, K) and count the tokens of state()."
        )


def _check_repeatable(sampler: Sampler, case: _Case, seed: int) -> None:
    def after(sweeps: int, seed: int = seed, threads: int = 1, state: State | None = None) -> State:
        chain = case.start(sampler, seed, threads, state)
        for _ in range(sweeps):
            chain.sweep()
        _check_counts(chain, case)
        return chain.state()

    expected = after(4)

    def same(state: State) -> bool:
        return bool(
            np.all(state.topics == expected.topics) & np.all(state.choices == expected.choices)
        )

    if expected.sweeps != 4:
        raise case.failure(f"state().sweeps is {expected.sweeps} after 4 sweeps. Count them.")
    if not same(after(4)):
        raise case.failure("two runs with one seed differ. Derive all randomness from `seed`.")
    if same(after(4, seed=seed + 1)):
        raise case.failure("two seeds give the same draws. Derive all randomness from `seed`.")
    if not all(same(after(4, threads=threads)) for threads in (2, 3)):
        raise case.failure(
            "the draws depend on `threads`. Tie random numbers to tokens, not to threads, and "
            "let no thread read a count that another is changing."
        )
    if not same(after(2, state=after(2))):
        raise case.failure(
            "a chain resumed from state() draws differently. Derive each sweep's random numbers "
            "from `seed` and `state.sweeps`, and everything else from the topics and choices."
        )
