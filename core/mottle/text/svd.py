"""The leading singular vectors of a sparse matrix, whatever the number of threads.

They come from the Gram matrix of the shorter side: whole if it is small, and otherwise projected
on a Krylov subspace by block Lanczos (Golub and Underwood 1977). Power iteration keeps only its
last product; Lanczos keeps them all, and needs half as many for a better result.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from mottle.arrays import Floats
from mottle.text._loops import BLOCK, sparse_times_block
from mottle.text.counts import Counts, with_values

_STRIPE = 2048
"""Rows of the basis in one task. Fixed, so that sums do not depend on the threads."""
_EXACT_SIDE = 500
_NOISE = 1e-5
"""Below this share of the matrix's norm, single precision has only rounding errors to show."""


class Factors(NamedTuple):
    values: Floats
    """(R,): singular values, the largest first. Zero beyond the matrix's rank."""
    vectors: Floats
    """(W, R): right singular vectors, zero where the value is."""


def truncated_svd(
    matrix: Counts,
    rank: int,
    rng: np.random.Generator,
    *,
    threads: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> Factors:
    """Factor a (D, W) matrix, for a `rank` of at most min(D, W)."""
    side, width = min(matrix.shape), BLOCK * ((2 * rank + 96) // BLOCK)
    exact = side <= max(_EXACT_SIDE, width + BLOCK)
    scale = float(np.abs(matrix.data).max(initial=0)) or 1.0  # keeps squares within range
    precision: type[np.floating] = np.float64 if exact else np.float32
    matrix = with_values(matrix, (matrix.data / scale).astype(precision, copy=False))
    wide = matrix.shape[0] < matrix.shape[1]
    short, tall = (matrix, matrix.T.tocsr()) if wide else (matrix.T.tocsr(), matrix)
    if exact:
        squares, vectors = _leading((short @ tall).toarray(), rank)
    else:
        with ThreadPoolExecutor(threads) as pool:
            times = partial(_times, pool=pool, parts=threads)
            basis = _Basis(side, width, pool)
            projected = _lanczos(
                lambda block: times(short, times(tall, block)), basis, rng, advance
            )
            squares, rotation = _leading(projected, rank)
            vectors = basis.combine(rotation.astype(np.float32))
    real = squares > 20 * np.finfo(precision).eps * squares[0]
    values = np.sqrt(squares * real)
    vectors *= np.where(vectors.sum(axis=0) < 0, -1, 1) * real
    if wide:
        vectors = tall @ (vectors / np.where(real, values, 1).astype(vectors.dtype))
    return Factors(values * scale, vectors)


def _leading(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(symmetric, "U")
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def _times(matrix: Counts, block: Floats, pool: ThreadPoolExecutor, parts: int) -> Floats:
    """`matrix @ block`, by bands of rows with equally many entries."""
    product = np.empty((matrix.shape[0], BLOCK), np.float32)
    cuts = np.searchsorted(matrix.indptr, np.arange(parts) * matrix.nnz // parts)

    def multiply(start: int, stop: int) -> None:
        starts = matrix.indptr[start : stop + 1]
        sparse_times_block(starts, matrix.indices, matrix.data, block, product[start:stop])

    list(pool.map(multiply, cuts, [*cuts[1:], len(product)]))
    return product


class _Basis:
    """Orthonormal vectors, added a block at a time."""

    def __init__(self, side: int, width: int, pool: ThreadPoolExecutor) -> None:
        self.side, self.width, self.size = side, width, 0
        self._vectors = np.empty((side, width), np.float32, "F")
        self._stripes = [slice(start, start + _STRIPE) for start in range(0, side, _STRIPE)]
        self._pool = pool

    def append(self, block: Floats) -> None:
        self._vectors[:, self.size : self.size + BLOCK] = block
        self.size += BLOCK

    def remove_from(self, block: Floats, first: int = 0) -> Floats:
        """Take the span of the vectors from `first` on out of `block`; return the coefficients."""
        known = self._vectors[:, first : self.size]

        def subtract(rows: slice) -> None:
            block[rows] -= known[rows] @ shares

        shares = sum(self._pool.map(lambda rows: known[rows].T @ block[rows], self._stripes))
        list(self._pool.map(subtract, self._stripes))
        return np.asarray(shares)

    def combine(self, weights: Floats) -> Floats:
        parts = self._pool.map(lambda rows: self._vectors[rows] @ weights, self._stripes)
        return np.concatenate(list(parts))


def _lanczos(
    gram: Callable[[Floats], Floats],
    basis: _Basis,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> Floats:
    """Fill `basis`, and return the upper triangle of basisᵀ · Gram · basis."""
    projected = np.zeros((basis.width, basis.width))
    block, norm = gram(rng.standard_normal((basis.side, BLOCK), np.float32)), 0.0
    while basis.size < basis.width:
        advance(basis.size / basis.width)
        block = _orthonormal(block, basis, _NOISE * norm, rng)
        basis.append(block)
        block = gram(block)
        # In exact arithmetic the last two blocks would do. The second pass removes rounding errors.
        for first in (max(0, basis.size - 2 * BLOCK), 0):
            shares = basis.remove_from(block, first)
            projected[first : basis.size, basis.size - BLOCK : basis.size] += shares
        norm = projected.max()
    return projected


def _orthonormal(block: Floats, basis: _Basis, noise: float, rng: np.random.Generator) -> Floats:
    """An orthonormal block with the same span. Random directions replace any that have run out."""
    while True:
        precise = block.astype(np.float64)
        squares, rotation = np.linalg.eigh(precise.T @ precise)
        spent = squares <= max(noise**2, _NOISE**2 * squares[-1])
        lengths = np.sqrt(np.where(spent, np.inf, squares))
        block = np.asarray(precise @ (rotation / lengths), np.float32)
        if lengths.max() < 100 * lengths.min():
            return block
        # Stretching a short direction also stretched its overlap with the basis.
        block[:, spent] = rng.standard_normal((basis.side, spent.sum())) / basis.side**0.5
        basis.remove_from(block)
        basis.remove_from(block)
        noise = 0.0
