"""What the estimators on a document-term matrix share."""

import os
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_non_negative, validate_data

from mottle import limits
from mottle.arrays import Array
from mottle.corpus import Corpus
from mottle.errors import InputError
from mottle.parallel import available_threads
from mottle.registry import Plugins
from mottle.text.counts import Counts, as_counts
from mottle.text.options import TextOptions


class TermMatrixTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass has `n_jobs` and `random_state`, and fits `components_`."""

    words_: Array

    def _matrix(self, X: Any, *, reset: bool) -> Counts:
        """`X` checked, in single precision if it came so and otherwise in double."""
        if reset and hasattr(self, "words_"):
            del self.words_
        if isinstance(X, str | os.PathLike):
            X = self._read(X, reset=reset)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        if self.__sklearn_tags__().input_tags.positive_only:
            check_non_negative(X, type(self).__name__)
        return as_counts(X, X.dtype)

    def _read(self, path: str | os.PathLike[str], *, reset: bool) -> Counts:
        """Count texts as `mottle topics` does by default. A file of a matrix is that matrix."""
        from mottle.text.collection import read_collection

        options = TextOptions()
        plugins = Plugins.of(options, {})
        documents, skipped = read_collection(Corpus.from_path(path).files, plugins, {})
        if skipped:
            raise InputError(skipped[0]["reason"])
        if documents.vocabulary.columns:
            return documents.counts
        if reset:
            self._vocabulary = documents.pruned(plugins, options.words).vocabulary
            self.words_ = np.array(self._vocabulary.words, object)
        elif not hasattr(self, "words_"):
            raise InputError(f"{type(self).__name__} was fitted on a matrix, and knows no words")
        return documents.within(self._vocabulary).counts

    def _threads(self) -> int:
        jobs = -1 if self.n_jobs is None else self.n_jobs
        if not isinstance(jobs, Integral) or not jobs:
            raise InputError(f"n_jobs should be None or an integer other than 0, got {jobs!r}")
        return int(jobs) if int(jobs) > 0 else max(1, available_threads() + 1 + int(jobs))

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(limits.MAX_SEED, dtype=np.int64))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
