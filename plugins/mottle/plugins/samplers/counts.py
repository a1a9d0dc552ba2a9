"""Where a chain starts: each token's document, and the counts that follow from a state."""

import numpy as np

from mottle.plugin_api import Integers, State, Tokens

_PAIRS_AT_ONCE = 2**16


def generator(seed: int, *place: int) -> np.random.Generator:
    """The random numbers of one `place` in a run. Nothing is carried from sweep to sweep."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=place))


def first_choices(tokens: Tokens, state: State, seed: int) -> Integers:
    """(S, P) int32: a copy of the state's choices or, if it has none, a draw from the prior."""
    if state.choices is not None:
        return np.array(state.choices, np.int32, order="C")
    choices = np.zeros(tokens.words.shape, np.int32)
    if tokens.weights.shape[1] > 1:
        total = np.zeros((len(choices), 1))
        for column in tokens.weights.T:
            total[:, 0] += column
        remainder = (1 - generator(seed, 0, 0, 0).random(choices.shape)) * total
        total[:] = 0
        for column in tokens.weights.T:
            total[:, 0] += column
            choices += total < remainder
    return choices


def tally(table: Integers, rows: Integers, columns: Integers) -> Integers:
    """Count each (row, column) pair into `table`, which is contiguous int32, and return it."""
    for first in range(0, len(rows), _PAIRS_AT_ONCE):
        part = slice(first, first + _PAIRS_AT_ONCE)
        cells = rows[part].astype(np.intp) * table.shape[1] + columns[part]
        np.add.at(table.ravel(), cells, np.int32(1))
    return table
