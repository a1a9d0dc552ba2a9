"""What fitted topics say of documents: their mixes, their perplexity, and coherence."""

from collections.abc import Callable, Iterator

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.errors import InputError
from mottle.parallel import thread_map
from mottle.text._loops import BLOCK, fold_in
from mottle.text.counts import Counts, as_counts, bands, rows_of, with_values

_ROUNDS = 50
_TOLERANCE = 0.005
_CELLS_AT_ONCE = 2**17


class Mixer:
    """Finds documents' topic mixes, given the topics, by expectation maximisation.

    Unlike a sampler's draws, a document's mix does not depend on its place among the others.
    """

    def __init__(self, topics: Floats, alpha: float) -> None:
        self._n_topics = len(topics)
        self._alpha = np.zeros(-(-len(topics) // BLOCK) * BLOCK, np.float32)
        self._alpha[: len(topics)] = alpha
        self._phi = np.zeros((topics.shape[1], len(self._alpha)), np.float32)
        np.divide(topics, topics.max(axis=0), self._phi[:, : len(topics)].T)

    def mixes(self, counts: Counts, threads: int = 1) -> Floats:
        """(D, K): rows that sum to 1. An empty document has the prior's even mix."""
        if counts.shape[1] != len(self._phi):
            raise InputError(f"expected {len(self._phi):,} terms, got {counts.shape[1]:,}")
        theta = np.empty((counts.shape[0], len(self._alpha)), np.float32)
        entries = counts.indices, counts.data, self._phi, self._alpha

        def fill(rows: slice) -> None:
            starts = counts.indptr[rows.start : rows.stop + 1]
            fold_in(starts, *entries, _ROUNDS, _TOLERANCE, theta[rows])

        thread_map(fill, list(bands(len(theta), 64)), threads)
        return np.asarray(theta[:, : self._n_topics] / theta.sum(axis=1, keepdims=True))

    def batches(
        self, counts: Counts, threads: int, advance: Callable[[float], None]
    ) -> Iterator[tuple[slice, Floats]]:
        """`mixes`, for a bounded number of documents at a time."""
        for rows in bands(counts.shape[0], max(64 * threads, _CELLS_AT_ONCE // len(self._alpha))):
            advance(rows.start / counts.shape[0])
            yield rows, self.mixes(counts[rows], threads)


def log_likelihood(counts: Counts, mixes: Floats, topics: Floats) -> float:
    """log p(words | mixes, topics), summed over all documents."""
    rows, total = rows_of(counts), 0.0
    by_term = np.ascontiguousarray(topics.T)
    for entries in bands(counts.nnz, max(1, 2**20 // len(topics))):
        chances = np.einsum("ek,ek->e", mixes[rows[entries]], by_term[counts.indices[entries]])
        total += float(np.log(chances, dtype=float) @ counts.data[entries])
    return total


def held_out_perplexity(
    counts: Counts, topics: Floats, alpha: float, rng: np.random.Generator
) -> float | None:
    """By document completion (Wallach et al. 2009): half of the tokens predict the other half."""
    half = rng.binomial(counts.data.astype(np.int64), 0.5)
    seen, unseen = (as_counts(with_values(counts, part)) for part in (half, counts.data - half))
    if not unseen.nnz:
        return None
    mixes = Mixer(topics, alpha).mixes(seen)
    return float(np.exp(-log_likelihood(unseen, mixes, topics) / unseen.data.sum()))


def coherence(counts: Counts, top_terms: Integers) -> Floats:
    """(K,): the mean NPMI (Bouma 2009) of the pairs of each row of `top_terms`, over documents.

    It is -1 for words that never meet, 0 for independent ones, and 1 for ones that always do.
    """
    terms, local = np.unique(top_terms, return_inverse=True)
    present = counts[:, terms].T.tocsr()
    present.data = np.ones_like(present.data)
    pairs, scores = np.triu_indices(top_terms.shape[1], 1), np.zeros(len(top_terms))
    for topic, rows in enumerate(local.reshape(top_terms.shape) if len(pairs[0]) else ()):
        words = present[rows]
        shares = (words @ words.T).toarray() / counts.shape[0]
        both, apart = shares[pairs], np.outer(shares.diagonal(), shares.diagonal())[pairs]
        with np.errstate(all="ignore"):
            npmi = np.log(both / apart) / -np.log(both)
        scores[topic] = np.select([both == 0, both == 1], [-1, 1], npmi).mean()
    return scores
