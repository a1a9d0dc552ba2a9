"""LDA on a document-term matrix: Spatial LDA in which a token has one candidate, its text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mottle import gibbs, limits
from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.errors import InputError
from mottle.steps import Context
from mottle.text.counts import Counts, rows_of

_DRAFT_SHARE = 0.5
"""Of the documents, but at least `_DRAFT_TOKENS` of their tokens."""
_DRAFT_TOKENS = 50_000
_DRAFT_SWEEPS = 70
_DRAFT_PROGRESS = 0.3
_SOFTER_ALPHA, _SOFTER_BETA = 0.08, 0.3
"""What a draft adds to each prior, as a share of the average count that the prior stands beside."""
_SPREADING_SWEEPS = 4


def tokens_of(counts: Counts) -> Tokens:
    """One site for each use of a word. Counts must be whole; empty documents are left out."""
    if (total := counts.data.sum(dtype=float)) > limits.MAX_TOKENS:
        raise InputError(f"{total:,.0f} tokens are too many; the limit is {limits.MAX_TOKENS:,}")
    uses = counts.data.astype(np.int32)
    lengths = np.bincount(rows_of(counts), uses).astype(np.int64)
    lengths = lengths[lengths > 0]
    documents = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return Tokens(
        np.repeat(counts.indices, uses)[:, None],
        documents[:, None],
        np.ones((len(documents), 1), np.float32),
        np.append(0, lengths.cumsum()),
        np.arange(len(lengths) + 1),
        counts.shape[1],
    )


@dataclass(frozen=True)
class Fit:
    """Gibbs sampling with symmetric priors, on whole counts."""

    sampler: Sampler
    n_topics: int
    alpha: float
    beta: float
    sweeps: int
    seed: int
    threads: int

    def mean_counts(self, counts: Counts, context: Context | None = None) -> Floats:
        """(K, W): the topics' word counts, averaged over a few late sweeps, the largest first.

        Reading a table this large costs as much as a sweep, and neighbouring sweeps differ little.
        """
        kept = range(self.sweeps, self.sweeps * 3 // 5, -max(1, self.sweeps // 12))
        total: Floats = np.zeros((), np.float32)
        advance = context.advance if context else lambda _: None
        state = None
        if context and (saved := context.resume()):
            total = saved.arrays["total"]
            state = State(saved.arrays["topics"], sweeps=saved.note["done"])

        def snapshot() -> Bundle:
            return Bundle({"done": done}, {"total": total, "topics": chain.state().topics})

        for done, chain in self.run(counts, state, advance):
            if done in kept:
                total = total + chain.topic_word_counts()
            if context:
                context.checkpoint(snapshot)
        return total[np.argsort(-total.sum(axis=1, dtype=float), kind="stable")] / len(kept)

    def run(
        self, counts: Counts, state: State | None, advance: Callable[[float], None]
    ) -> Iterator[tuple[int, Chain]]:
        """The chain after each of its sweeps, from `state` or else from a draft of the topics."""
        if self.n_topics > (most := limits.MAX_ARRAY_BYTES // 4 // sum(counts.shape)):
            raise InputError(
                f"{counts.shape[0]:,} documents of {counts.shape[1]:,} terms allow at most "
                f"{most:,} topics, got {self.n_topics:,}"
            )
        tokens = tokens_of(counts)
        if state is None:
            draft = self._draft(counts, lambda share: advance(share * _DRAFT_PROGRESS))
            state = self._spread(draft, tokens, lambda: advance(_DRAFT_PROGRESS))
        chain = self._start(tokens, self._priors(self.alpha, self.beta, tokens), state)
        for done in range(state.sweeps + 1, self.sweeps + 1):
            chain.sweep()
            yield done, chain
            advance(_DRAFT_PROGRESS + (1 - _DRAFT_PROGRESS) * done / self.sweeps)

    def _draft(self, counts: Counts, advance: Callable[[float], None]) -> Floats:
        """(K, W): rough topics, from some of the documents and under softer priors.

        From a random start, sharp priors pin each word to its first topics for hundreds of sweeps.
        """
        filled = np.flatnonzero(np.diff(counts.indptr))
        share = max(_DRAFT_SHARE, _DRAFT_TOKENS / counts.data.sum(dtype=float))
        chosen = np.random.default_rng(self.seed).permutation(filled)[
            : 1 + int(share * len(filled))
        ]
        tokens = tokens_of(counts[chosen])
        per_topic = tokens.words.size / self.n_topics
        alpha = self.alpha + _SOFTER_ALPHA * per_topic / len(chosen)
        beta = self.beta + _SOFTER_BETA * per_topic / tokens.n_words
        chain = self._start(tokens, self._priors(alpha, beta, tokens))
        for done in range(sweeps := min(_DRAFT_SWEEPS, 2 * self.sweeps)):
            advance(done / sweeps)
            chain.sweep()
        return gibbs.normalised(chain.topic_word_counts() + beta)

    def _spread(self, topics: Floats, tokens: Tokens, pause: Callable[[], None]) -> State:
        """Give every token one of `topics`."""
        chain = self._start(tokens, Hyperparameters(self.alpha, topics, fixed=True))
        for _ in range(_SPREADING_SWEEPS):
            pause()
            chain.sweep()
        return State(chain.state().topics)

    def _priors(self, alpha: float, beta: float, tokens: Tokens) -> Hyperparameters:
        shape = self.n_topics, tokens.n_words
        return Hyperparameters(alpha, np.broadcast_to(np.float32(beta), shape))

    def _start(self, tokens: Tokens, model: Hyperparameters, state: State | None = None) -> Chain:
        rng = np.random.default_rng(self.seed)
        state = state or State(rng.integers(self.n_topics, size=tokens.words.shape, dtype=np.int32))
        return self.sampler.start(tokens, model, state, seed=self.seed, threads=self.threads)
