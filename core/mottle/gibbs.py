"""Drive a sampler: gather items into tokens, loop over sweeps, and average them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mottle import limits
from mottle.arrays import Floats, Integers
from mottle.contracts.priors import Candidates
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.errors import InputError


class Item(NamedTuple):
    """One photo, clip or sample, ready for sampling."""

    words: Integers
    """(S, P): the word of each particle."""
    candidates: Candidates


class Averages(NamedTuple):
    """Counts, averaged over the later half of the sweeps."""

    topic_word: Floats
    document_topic: Floats


def gather(items: Sequence[Item], n_words: int) -> Tokens:
    """Join items whose candidates have been checked."""
    site_bounds = np.cumsum([0, *(len(item.words) for item in items)])
    document_bounds = np.cumsum([0, *(item.candidates.documents.max() + 1 for item in items)])
    if (count := sum(item.words.size for item in items)) > limits.MAX_TOKENS:
        raise InputError(f"{count:,} tokens are too many; the limit is {limits.MAX_TOKENS:,}")
    shape = site_bounds[-1], max(item.candidates.weights.shape[1] for item in items)
    candidates, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for index, (_, (documents, shares)) in enumerate(items):
        rows, width = slice(*site_bounds[index : index + 2]), shares.shape[1]
        candidates[rows, :width], weights[rows, :width] = documents, shares
        candidates[rows] += document_bounds[index]
    words = np.concatenate([item.words for item in items], dtype=np.int32)
    if words.min() < 0 or words.max() >= n_words:
        raise InputError(f"words must lie between 0 and {n_words - 1}")
    return Tokens(words, candidates, weights, site_bounds, document_bounds, n_words)


def average(chain: Chain, sweeps: int, advance: Callable[[float], None]) -> Averages:
    """Run `sweeps` sweeps. A single draw is noisy, so return the mean of the later ones."""
    for done in range(sweeps // 2):
        advance(done / sweeps)
        chain.sweep()
    topic_word: Floats | float = 0.0
    document_topic: Floats | float = 0.0
    for done in range(sweeps // 2, sweeps):
        advance(done / sweeps)
        chain.sweep()
        topic_word += chain.topic_word_counts()
        document_topic += chain.document_topic_counts()
    kept = sweeps - sweeps // 2
    return Averages(np.asarray(topic_word / kept), np.asarray(document_topic / kept))


def normalised(counts: Floats) -> Floats:
    """Rows that sum to 1."""
    totals = np.einsum("...k->...", counts)  # quicker than sum() on short rows
    return np.asarray(counts / totals[..., None], np.float32)


def membership(tokens: Tokens) -> "sparse.csr_array[np.float32]":
    """(S, D): the prior of each site's documents."""
    return as_matrix(Candidates(tokens.candidates, tokens.weights), int(tokens.document_bounds[-1]))


def as_matrix(candidates: Candidates, documents: int) -> "sparse.csr_array[np.float32]":
    sites, width = candidates.weights.shape
    index_type = np.int32 if sites * width < 2**31 else np.int64
    rows = np.arange(0, sites * width + 1, width, dtype=index_type)
    weights = np.ravel(candidates.weights).astype(np.float32, copy=False)
    return sparse.csr_array((weights, candidates.documents.ravel(), rows), (sites, documents))


def local_mix(tokens: Tokens, document_topic: Floats, alpha: float) -> Floats:
    """(S, K): the prior-weighted mix of each site's documents."""
    return np.asarray(membership(tokens) @ normalised(document_topic + alpha))


def infer(
    sampler: Sampler,
    tokens: Tokens,
    topics: Floats,
    alpha: float,
    *,
    sweeps: int,
    seed: int,
    threads: int,
    advance: Callable[[float], None],
) -> Floats:
    """(S, K): the local mix at each site, given each topic's word probabilities."""
    # Nothing in this start is drawn, so an item's mix does not depend on its company.
    closest = tokens.weights.argmax(axis=1).astype(np.int32)[:, None]
    first = topics.argmax(axis=0).astype(np.int32)[tokens.words]
    start = State(first, np.repeat(closest, tokens.words.shape[1], axis=1))
    model = Hyperparameters(alpha, topics, fixed=True)
    chain = sampler.start(tokens, model, start, seed=seed, threads=threads)
    return local_mix(tokens, average(chain, sweeps, advance).document_topic, alpha)
