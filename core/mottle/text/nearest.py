"""The exact nearest neighbours of a unit vector, for a quarter of the memory traffic.

A scan is bound by memory, so it reads one byte for each coordinate. Rounding moves a score by
no more than a known margin, and the few rows within that margin of the best are scored again.
"""

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.text._loops import bytes_times_vector
from mottle.text.counts import bands
from mottle.text.vocabulary import largest

_ROWS_AT_ONCE = 512
_GROUP = 16


def unit_rows(vectors: Floats, floor: Floats | float = 0.0) -> Floats:
    """Scale each row to length 1, in place. One no longer than `floor` becomes zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > floor, lengths, np.inf)[:, None]
    return vectors


class Neighbours:
    def __init__(self, vectors: Floats) -> None:
        """`vectors` is (N, R) float32, and each row has length 1 or 0."""
        self.vectors = vectors
        low = vectors.min(axis=0)
        self._steps = np.maximum(vectors.max(axis=0) - low, 1e-4) / 255
        self._codes = np.empty(vectors.shape, np.uint8)
        for rows in bands(len(vectors), _ROWS_AT_ONCE):
            self._codes[rows] = np.rint((vectors[rows] - low) / self._steps)

    def find(self, query: Floats, top: int) -> tuple[Integers, Floats]:
        """The `top` rows with the largest cosines, the best first, and those cosines."""
        rows = self._candidates(query, top) if _GROUP * top < len(self.vectors) else None
        # Unlike BLAS, einsum gives a row the same score wherever it stands.
        scores = np.einsum("ij,j->i", self.vectors if rows is None else self.vectors[rows], query)
        best = np.array(largest(scores, top))
        return best if rows is None else rows[best], scores[best]

    def _candidates(self, query: Floats, top: int) -> Integers:
        weights = query.astype(np.float64) * self._steps
        weights *= min(2**14 / np.abs(weights).max(), 2**22 / np.abs(weights).sum())
        rough = np.empty(len(self._codes), np.int32)
        bytes_times_vector(self._codes, np.rint(weights).astype(np.int16), rough)
        # A code is off by at most a half, and so is a weight, which meets a code of up to 255.
        error = 0.51 * np.abs(weights).sum() + 255 * np.abs(weights - np.rint(weights)).sum()
        # The winners of small groups set a bar nearly as high as all rows would, and far sooner.
        winners = rough[: len(rough) // _GROUP * _GROUP].reshape(_GROUP, -1).max(axis=0)
        return np.flatnonzero(rough >= np.partition(winners, -top)[-top] - int(2 * error + 1))
