"""The default sampler: exact Gibbs sampling in vector lanes and threads."""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mottle.plugin_api import (
    Chain,
    Field,
    Floats,
    Hyperparameters,
    Integers,
    Sampler,
    State,
    Tokens,
)
from mottle.plugins.samplers.counts import first_choices
from mottle.plugins.samplers.crew import Crew
from mottle.plugins.samplers.instructions import load_kernel
from mottle.plugins.samplers.schedule import BATCH, Runs, Schedule, equal_blocks
from mottle.plugins.samplers.tables import Documents, DrawnTopics, KnownTopics, Topics, WordBlocks

Kernel = load_kernel()

_TERMS_PER_CALL = 2**26
"""Work between returns to Python, where Ctrl-C is noticed."""


class Blocked(Sampler):
    """A partially collapsed Gibbs sampler that uses vector instructions and threads."""

    word_blocks: int | None = Field(None, ge=0, le=256)
    """With one document a site, keep the topics collapsed within this many blocks of words; 0
    draws them whole. Default: blocks if most words are rare, as in text."""

    def start(
        self, tokens: Tokens, model: Hyperparameters, state: State, *, seed: int, threads: int
    ) -> Chain:
        if model.fixed or tokens.candidates.shape[1] > 1:
            n_blocks = 0
        elif self.word_blocks is None:
            n_blocks = _suitable_blocks(tokens, len(model.beta))
        else:
            n_blocks = self.word_blocks
        return BlockedChain(tokens, model, state, seed, threads, n_blocks)


def _suitable_blocks(tokens: Tokens, n_topics: int) -> int:
    """Zero if drawing the topics whole is cheap and mixes well; else more for a larger corpus."""
    counts = np.bincount(tokens.words.ravel(), minlength=tokens.n_words)
    if np.median(counts) >= 4 * n_topics + 16:
        return 0
    return 8 * int(np.clip(round(tokens.words.size**0.5 / 800), 1, 8))


def _batch_size(tokens: Tokens, model: Hyperparameters) -> int:
    """More tokens hide more latency, until their rows no longer fit the nearest cache."""
    row_size = len(model.beta) + 8 * tokens.candidates.shape[1]
    return BATCH if row_size <= 48 else 16 if row_size <= 96 else 8 if row_size <= 384 else 4


def _counters(tokens: Tokens, model: Hyperparameters) -> Integers:
    """(S, P) int32: number the tokens, for their random numbers.

    With fixed topics an item's numbers start from a hash of its words. So an item draws the same
    alone as in any company, and callers are free to sample many together, which is faster.
    """
    counters = np.arange(tokens.words.size, dtype=np.uint32).reshape(tokens.words.shape)
    if model.fixed:
        for first, last in pairwise(tokens.site_bounds.tolist()):
            digest = zlib.crc32(tokens.words[first:last].tobytes())
            counters[first:last] += np.uint32((digest - first * tokens.words.shape[1]) % 2**32)
    return counters.view(np.int32)


class BlockedChain:
    """Alternates between renewing `phi` and redrawing the tokens, phase by phase."""

    def __init__(
        self,
        tokens: Tokens,
        model: Hyperparameters,
        state: State,
        seed: int,
        threads: int,
        n_blocks: int,
    ) -> None:
        self._seed, self._sweeps, self._crew = seed, state.sweeps, Crew(threads)
        if n_blocks:
            blocks = equal_blocks(tokens.words, tokens.n_words, n_blocks)
            runs = Runs.by_documents_and_words(tokens, blocks, n_blocks)
        else:
            runs = Runs.by_documents(tokens)
        self._schedule = schedule = Schedule(
            runs, _counters(tokens, model), _batch_size(tokens, model), threads
        )

        choices = first_choices(tokens, state, seed)
        schedule.fill("word", tokens.words)
        schedule.fill("topic", state.topics)
        schedule.fill("choice", choices)
        schedule.fill("document", np.take_along_axis(tokens.candidates, choices, axis=1))

        self._topics: Topics
        if model.fixed:
            self._topics = KnownTopics(schedule.tokens, model.beta, threads)
        elif n_blocks:
            self._topics = WordBlocks(schedule.tokens, model.beta, blocks)
        else:
            self._topics = DrawnTopics(schedule.tokens, model.beta, threads)
        self._documents = Documents(tokens, schedule, len(model.beta), model.alpha)
        self._kernels = [
            Kernel(schedule, self._documents, self._topics, thread) for thread in range(threads)
        ]
        terms_per_batch = BATCH * (len(model.beta) + tokens.candidates.shape[1] + 32)
        self._batches_per_call = max(1, _TERMS_PER_CALL // terms_per_batch)

    def sweep(self) -> None:
        keys = np.random.SeedSequence(self._seed, spawn_key=[self._sweeps]).generate_state(3, "u8")

        def redraw(batches: range, thread: int) -> Iterator[None]:
            for first in batches[:: self._batches_per_call]:
                last = min(first + self._batches_per_call, batches.stop)
                self._kernels[thread].redraw(first, last, keys)
                yield

        self._topics.renew(self._crew, self._seed, self._sweeps)
        for tasks in self._schedule.phases:
            self._crew.run(redraw, tasks)
        self._sweeps += 1

    def state(self) -> State:
        return State(self._schedule.read("topic"), self._schedule.read("choice"), self._sweeps)

    def topic_word_counts(self) -> Floats:
        return self._topics.counts()

    def document_topic_counts(self) -> Floats:
        return self._documents.counts()
