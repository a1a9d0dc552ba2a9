"""Linear algebra that the classifiers share. Rows may also be a SciPy sparse array."""

import numpy as np

from mottle.plugin_api import Floats, Integers


def by_class(classes: Integers) -> list[Integers]:
    """The rows of each class."""
    return np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])


def squared_lengths(rows: Floats) -> Floats:
    return np.asarray((rows * rows).sum(axis=1))


def euclidean(rows: Floats, points: Floats) -> Floats:
    """(rows, points) distances."""
    squares = squared_lengths(rows)[:, None] - 2 * (rows @ points.T) + squared_lengths(points)
    return np.sqrt(np.maximum(squares, 0))


def singular_vectors(rows: Floats, rank: int) -> Floats:
    """The first right singular vectors of float64 rows, as rows; fewer if they span less.

    They come from the smaller Gram matrix, which costs far less than a full SVD.
    """
    wide = rows.shape[0] < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    gram = gram.toarray() if hasattr(gram, "toarray") else gram
    energies, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(energies > energies[-1] * len(gram) * np.finfo(float).eps)[::-1][:rank]
    energies, vectors = energies[kept], vectors.T[kept]
    return np.asarray(vectors @ rows / np.sqrt(energies)[:, None] if wide else vectors)
