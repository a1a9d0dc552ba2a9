"""The arrays that the tuned kernel reads and updates, for the documents and for the topics.

Rows over topics are padded with zeros to whole vectors. `records` are a schedule's tokens.
Each factor is computed from its count just as the kernel does it, so a chain resumes exactly.
"""

from collections.abc import Iterator

import numpy as np

from mottle.plugin_api import Array, Floats, Integers, Tokens
from mottle.plugins.samplers.counts import generator, tally
from mottle.plugins.samplers.crew import Crew
from mottle.plugins.samplers.schedule import Schedule

_LANES = 8
"""As in vector.h."""
_TINY = 1e-12
"""Factors are kept above this, so that a product of three stays in single precision's range."""
_CACHE_LINE = 64
_DRAWS_PER_TASK = 4096


def _table(n_rows: int, n_topics: int, dtype: type[np.generic]) -> Array:
    """Zeros, (n_rows, K padded), starting on a cache line."""
    width = -(-n_topics // _LANES) * _LANES
    cells = np.zeros(n_rows * width + _CACHE_LINE // 4, dtype)
    skip = -cells.__array_interface__["data"][0] % _CACHE_LINE // 4
    return cells[skip : skip + n_rows * width].reshape(n_rows, width)


def _dirichlet(shapes: Floats, random: np.random.Generator) -> Floats:
    """One draw for each row, by Gamma(a) = Gamma(a + 1) · exp(-Exponential / a).

    Gamma(a) itself would underflow to a row of zeros when every `a` is small.
    """
    exponents = random.standard_exponential(shapes.shape) / shapes
    draws = random.standard_gamma(shapes + 1)
    draws *= np.exp(np.maximum(exponents.min(axis=1, keepdims=True) - exponents, -100))
    draws /= draws.sum(axis=1, keepdims=True)
    return draws


def _well_scaled(weights: Floats) -> Floats:
    """Rescale, in place, the rows whose products would vanish or overflow."""
    totals = np.einsum("sc->s", weights)
    extreme = (totals < 1e-6) | (totals > 1e6)
    weights[extreme] /= weights[extreme].max(axis=1, keepdims=True)
    return weights


class Documents:
    """The counts by document j and topic k, and the factors of a document's draw.

    `inverse_size` is 1 / (n[j] + Kα). `candidates` and `prior` are copied in the order of use.
    """

    def __init__(self, tokens: Tokens, schedule: Schedule, n_topics: int, alpha: float) -> None:
        self.n_candidates = tokens.candidates.shape[1]
        self.alpha = np.float32(np.clip(alpha, _TINY, 1 / _TINY))
        self.alpha_sum = np.float32(n_topics * self.alpha)
        self.n_jk = _table(int(tokens.document_bounds[-1]), n_topics, np.int32)
        tally(self.n_jk, schedule.tokens["document"], schedule.tokens["topic"])
        self._n_topics = n_topics
        if self.n_candidates > 1:
            sites = schedule.number_sites()
            self.candidates = np.asarray(tokens.candidates.take(sites, axis=0), np.int32)
            self.prior = _well_scaled(np.asarray(tokens.weights.take(sites, axis=0), np.float32))
            self.n_j = self.n_jk.sum(axis=1, dtype=np.int32)
            self.inverse_size = 1 / (self.n_j.astype(np.float32) + self.alpha_sum)

    def counts(self) -> Floats:
        """(D, K) float32."""
        return self.n_jk[:, : self._n_topics].astype(np.float32)


class Topics:
    """The counts by word w and topic k, and `phi`: how well each topic suits each word.

    Each thread records its changes in a table of its own; the tables of `n_wk` sum to the counts.
    """

    def __init__(self, records: Array, beta: Floats, threads: int) -> None:
        self.n_topics, self.n_words = beta.shape
        self.n_wk = [_table(self.n_words, self.n_topics, np.int32) for _ in range(threads)]
        tally(self.n_wk[0], records["word"], records["topic"])

    def renew(self, crew: Crew, seed: int, sweep: int) -> None:
        """Draw what the tokens of the next sweep are conditioned on."""

    def counts(self, topics: slice = slice(None)) -> Floats:
        """(K, W) float32."""
        first, *others = (table[:, : self.n_topics][:, topics] for table in self.n_wk)
        return sum(others, first).astype(np.float32).T


class KnownTopics(Topics):
    """`phi` is given."""

    def __init__(self, records: Array, beta: Floats, threads: int) -> None:
        super().__init__(records, beta, threads)
        self.phi = _table(self.n_words, self.n_topics, np.float32)
        np.divide(beta, beta.max(axis=0), self.phi[:, : self.n_topics].T)


class DrawnTopics(Topics):
    """`phi` is drawn from its posterior before each sweep, which makes documents independent."""

    def __init__(self, records: Array, beta: Floats, threads: int) -> None:
        super().__init__(records, beta, threads)
        self._beta = beta
        self.phi = _table(self.n_words, self.n_topics, np.float32)

    def renew(self, crew: Crew, seed: int, sweep: int) -> None:
        step = max(1, _DRAWS_PER_TASK // self.n_words)

        def draw(first: int, thread: int) -> Iterator[None]:
            topics = slice(first, min(first + step, self.n_topics))
            shapes = np.add(self.counts(topics), self._beta[topics], dtype=np.float64, order="C")
            self.phi[:, topics] = _dirichlet(shapes, generator(seed, sweep, first)).T
            yield

        crew.run(draw, range(0, self.n_topics, step))


class WordBlocks(Topics):
    """Only each topic's share `psi` of each block of words is drawn; the rest stays collapsed.

    Given `psi`, blocks are independent. Rare words then mix as they do in the paper's sampler, and
    the cost of a sweep does not grow with the vocabulary.
    """

    _SPACING = 4
    """Rows from one block to the next, which keeps threads off each other's cache lines."""

    def __init__(self, records: Array, beta: Floats, blocks: Integers) -> None:
        super().__init__(records, beta, threads=1)
        n_topics = self.n_topics
        distinct = beta[:, :1] if beta.strides[1] == 0 else beta
        self.beta = _table(distinct.shape[1], n_topics, np.float32)
        self.beta[:, :n_topics] = np.maximum(distinct.T, _TINY)

        _, starts, block_of_word = np.unique(blocks, return_index=True, return_inverse=True)
        n_rows, self._used = len(starts) * self._SPACING, np.s_[:: self._SPACING, :n_topics]
        self.block_row = (block_of_word * self._SPACING * self.beta.shape[1]).astype(np.int32)
        self.n_bk = _table(n_rows, n_topics, np.int32)
        self.beta_bk, self.psi, self.scale = (
            _table(n_rows, n_topics, np.float32) for _ in range(3)
        )
        every_beta = np.broadcast_to(self.beta, self.n_wk[0].shape)
        for block, words in enumerate(map(slice, starts, [*starts[1:], None])):
            self.n_bk[block * self._SPACING] = self.n_wk[0][words].sum(axis=0)
            self.beta_bk[block * self._SPACING] = every_beta[words].sum(axis=0, dtype=np.float64)

    def renew(self, crew: Crew, seed: int, sweep: int) -> None:
        shapes = self.n_bk[self._used].astype(np.float32) + self.beta_bk[self._used]
        self.psi[self._used] = _dirichlet(shapes.T.astype(np.float64), generator(seed, sweep, 0)).T
        self.scale[self._used] = self.psi[self._used] / shapes
