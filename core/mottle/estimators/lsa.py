"""Latent semantic analysis as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from mottle import limits
from mottle.arrays import Floats
from mottle.errors import InputError
from mottle.estimators.term_matrix import TermMatrixTransformer
from mottle.steps import reproducible_arithmetic
from mottle.text.svd import truncated_svd


class LSA(TermMatrixTransformer):
    """A truncated SVD of a (documents, terms) matrix, which is neither weighted nor centred.

    `X` is an array, a sparse matrix, a data frame, or the path of anything that `mottle index`
    reads, whose texts become counts.

    Parameters
    ----------
    n_components : int, optional
        Dimensions to keep. By default 200, or as many as the shorter side of `X` has.
    n_jobs : int, optional
        Threads, by default one a core. They change no result.
    random_state : int, RandomState or None
        Starts the iteration on a large matrix. A small one is factored exactly.

    Attributes
    ----------
    components_ : (n_components, terms) array
        The right singular vectors; zeros beyond the rank of `X`.
    singular_values_ : (n_components,) array
    words_ : (terms,) array
        Each column's word, if `X` was a path of texts.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        matrix = self._matrix(X, reset=True)
        rank = min(200, *matrix.shape) if self.n_components is None else self.n_components
        check_scalar(rank, "n_components", Integral, min_val=1, max_val=limits.MAX_RANK)
        if rank > min(matrix.shape):
            raise InputError(
                f"n_components should be at most n_samples={matrix.shape[0]} and "
                f"n_features={matrix.shape[1]}, got {rank}"
            )
        rng = np.random.default_rng(self._seed())
        with reproducible_arithmetic():
            values, vectors = truncated_svd(matrix, rank, rng, threads=self._threads())
        self.singular_values_ = values.astype(matrix.dtype)
        self.components_ = vectors.astype(matrix.dtype, copy=False).T
        return self

    def transform(self, X: Any) -> Floats:
        """(documents, n_components): the documents in the semantic space."""
        check_is_fitted(self)
        return np.asarray(self._matrix(X, reset=False) @ self.components_.T)

    def inverse_transform(self, X: Any) -> Floats:
        """(documents, terms): the low-rank approximation that the points `X` stand for."""
        check_is_fitted(self)
        return np.asarray(check_array(X) @ self.components_)
