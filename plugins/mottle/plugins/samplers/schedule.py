"""An order of the tokens in which vector lanes and threads never touch the same count.

A *run* is a list of tokens to redraw in turn. The runs of one *phase* share no count, so they can
advance side by side in any way and still draw the same. Up to `BATCH` of them form a group, whose
n-th *batch* holds the n-th token of each; threads take whole groups.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from mottle.plugin_api import Array, Integers, Tokens
from mottle.plugins.samplers._schedule import bands, interleave

BATCH = 32
"""The most tokens that the kernel takes at once."""
TOKEN = np.dtype(
    [("word", "i4"), ("document", "i4"), ("site", "i4"), ("topic", "u2"), ("choice", "u2")]
)
"""The `Token` struct of the kernel."""
_TASKS_PER_THREAD = 8
_SMALLEST_TASK = 2000
"""Tokens. Fewer take less time than waking a thread does."""


@dataclass(frozen=True)
class Runs:
    """Which tokens may be redrawn at the same time."""

    of_token: Integers
    """(S · P,) int32."""
    phases: Integers
    """(runs,)."""

    @classmethod
    def by_documents(cls, tokens: Tokens) -> Self:
        """Runs that share no document."""
        of_site, phases = bands(tokens.candidates, tokens.weights, tokens.document_bounds[-1])
        return cls(np.repeat(of_site, tokens.words.shape[1]), phases)

    @classmethod
    def by_documents_and_words(cls, tokens: Tokens, block_of_word: Integers, n_blocks: int) -> Self:
        """Runs that share no document and no word block, for sites with one candidate.

        The runs are the cells of a square of document blocks by word blocks, and the phases are
        its diagonals.
        """
        rows = equal_blocks(tokens.candidates, int(tokens.document_bounds[-1]), n_blocks)
        cells = block_of_word[tokens.words] + (rows * np.int32(n_blocks))[tokens.candidates]
        row, column = np.divmod(np.arange(n_blocks**2), n_blocks)
        return cls(cells.ravel(), (column - row) % n_blocks)


def equal_blocks(values: Integers, n_values: int, n_blocks: int) -> Integers:
    """(n_values,) int32: cut the values into ranges that occur about equally often."""
    counts = np.bincount(values.ravel(), minlength=n_values)
    middles = counts.cumsum() - counts / 2
    return np.asarray(middles * n_blocks / (values.size + 1), np.int32)


class Schedule:
    """The tokens in batches, and the batches in tasks."""

    tokens: Array
    """Records of type `TOKEN`, batch after batch."""
    counters: Integers
    """int32: what each token's random numbers are a hash of."""
    bounds: Integers
    """(batches + 1,): the tokens of each batch."""
    phases: list[list[range]]
    """The tasks of each phase, as ranges of batches."""

    def __init__(self, runs: Runs, counters: Integers, batch_size: int, threads: int) -> None:
        self._shape = counters.shape
        lengths = np.bincount(runs.of_token, minlength=len(runs.phases))
        first_batch, lane = np.zeros((2, len(lengths)), np.int32)
        group_bounds, n_batches = [], 0
        for phase in np.unique(runs.phases[lengths > 0]):
            members = np.flatnonzero((runs.phases == phase) & (lengths > 0))
            members = members[np.argsort(-lengths[members], kind="stable")]
            n_groups = threads * -(-len(members) // (threads * batch_size))
            group_size = -(-len(members) // n_groups)
            group, lane[members] = np.divmod(np.arange(len(members)), group_size)
            starts = n_batches + np.append(0, lengths[members[::group_size]].cumsum())
            first_batch[members], n_batches = starts[group], int(starts[-1])
            group_bounds.append(starts)

        self._ids, self.bounds = interleave(runs.of_token, first_batch, lane, n_batches)
        # The kernel reads up to a batch past the end of both.
        self.tokens = np.zeros(counters.size + BATCH, TOKEN)[:-BATCH]
        self.counters = np.append(counters.take(self._ids), np.zeros(BATCH, np.int32))[:-BATCH]
        self.phases = [self._tasks(starts, threads) for starts in group_bounds]

    def _tasks(self, group_bounds: Integers, threads: int) -> list[range]:
        """Join one phase's groups into tasks of about equal size."""
        places = self.bounds[group_bounds]
        most = 1 if threads == 1 else threads * _TASKS_PER_THREAD
        n_tasks = max(1, min(most, (places[-1] - places[0]) // _SMALLEST_TASK))
        cuts = np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], n_tasks + 1)))
        return [range(*pair) for pair in pairwise(group_bounds[cuts].tolist())]

    def fill(self, field: str, values: Integers) -> None:
        """Set a field of every token from (S, P) values."""
        self.tokens[field] = values.take(self._ids)

    def number_sites(self) -> Integers:
        """Number the sites in the order of their first visit, and return them in that order."""
        n_sites, n_particles = self._shape
        sites, particles = np.divmod(self._ids, np.int32(n_particles))
        order: Integers = sites[particles == 0]
        numbers = np.empty(n_sites, np.int32)
        numbers[order] = np.arange(n_sites, dtype=np.int32)
        self.tokens["site"] = numbers.take(sites)
        return order

    def read(self, field: str) -> Integers:
        """(S, P) int32: a field of every token."""
        values = np.empty(len(self._ids), np.int32)
        values[self._ids] = self.tokens[field]
        return values.reshape(self._shape)
