"""The document-term matrix, in the one form that the rest of the package takes."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mottle import limits
from mottle.arrays import Integers
from mottle.errors import InputError

Counts: TypeAlias = "sparse.csr_array[Any]"
"""(D, W): floats, with int32 indices that are sorted, distinct and in range."""


def as_counts(matrix: Any, dtype: Any = np.float32) -> Counts:
    """Check a dense or sparse matrix before native code sees it. The original is not changed."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    rows = sparse.csr_array(matrix, dtype=dtype)
    if max(rows.nnz, *rows.shape) > limits.MAX_TOKENS:
        raise InputError(f"a matrix may have at most {limits.MAX_TOKENS:,} entries")
    indices, starts = (np.ascontiguousarray(each, np.int32) for each in (rows.indices, rows.indptr))
    counts = sparse.csr_array((np.ascontiguousarray(rows.data), indices, starts), rows.shape)
    if not (counts.has_canonical_format and counts.data.all()):
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def rows_of(counts: Counts) -> Integers:
    """The row of each stored entry."""
    return np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(counts.indptr))


def with_values(counts: Counts, values: Any) -> Counts:
    """The same pattern with other entries."""
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def merged(counts: Counts, targets: Integers, width: int) -> Counts:
    """Add each column to the one that `targets` names for it, or drop it for -1."""
    kept = targets >= 0
    entries = np.ones(kept.sum(), np.float32), targets[kept], np.append(0, kept.cumsum())
    moves = as_counts(sparse.csr_array(entries, (len(targets), width)))
    # There and back is a counting sort, which is quicker than sorting each row.
    return as_counts((counts @ moves).tocsc().tocsr())


def bands(n_rows: int, size: int) -> Iterator[slice]:
    """Consecutive runs of `size` rows, which bound the memory of work on a whole matrix."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
