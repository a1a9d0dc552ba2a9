"""Term weights for LSA (Dumais 1991): a local factor times a global one, in rows of length 1."""

import numpy as np

from mottle.arrays import Floats
from mottle.text.counts import Counts, rows_of, with_values
from mottle.text.options import Scheme


def global_weights(counts: Counts, scheme: Scheme) -> Floats:
    """(W,): how much each term tells of a document. One spread over all of them tells little."""
    n_documents, n_terms = counts.shape
    if scheme == "raw":
        return np.ones(n_terms, np.float32)
    # Counting one document more keeps every weight above zero.
    if scheme == "tf-idf":
        weights = np.log((n_documents + 1) / np.bincount(counts.indices, minlength=n_terms))
    else:
        totals = np.bincount(counts.indices, counts.data, n_terms)
        sums = np.bincount(counts.indices, counts.data * np.log(counts.data), n_terms)
        weights = 1 - (np.log(totals) - sums / totals) / np.log(n_documents + 1)
    return np.asarray(weights, np.float32)


def local_weights(counts: Floats, scheme: Scheme) -> Floats:
    return counts if scheme == "raw" else np.log1p(counts)


def weighted(counts: Counts, scheme: Scheme, weights: Floats) -> Counts:
    """The matrix that is factored. Raw counts stay as they are."""
    if scheme == "raw":
        return counts
    values, rows = local_weights(counts.data, scheme) * weights[counts.indices], rows_of(counts)
    lengths = np.sqrt(np.bincount(rows, np.square(values, dtype=float))).astype(np.float32)
    return with_values(counts, values / lengths[rows])
