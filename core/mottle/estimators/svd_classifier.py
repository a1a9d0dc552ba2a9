"""The SVD-basis classifier as a scikit-learn estimator."""

import os
from functools import cache
from numbers import Real
from typing import Any, Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mottle import registry
from mottle.arrays import Array, Floats
from mottle.classification import fitting
from mottle.classification.options import TrainOptions
from mottle.classification.vectors import read_new, read_training
from mottle.contracts.classifiers import Classifier
from mottle.steps import reproducible_arithmetic

_ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class SVDClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each class a basis of singular vectors, and each sample the class that fits it best.

    `X` is (samples, features), used as it is given: an array, a sparse matrix, a data frame, or
    the path of anything that `mottle train` reads, whose images count as their pixels.

    Parameters
    ----------
    rank : int, optional
        Vectors in each basis, and by default the best number in cross-validation. Rank 0 stands
        for the class's mean alone.
    give_up : float
        `predict` answers `undecided` where `confidence` is below this.
    undecided : object
        That answer.
    random_state : int, RandomState or None
        Deals the samples to the folds.

    Attributes
    ----------
    classes_ : (classes,) array
    rank_ : int
    accuracies_ : dict
        Cross-validated accuracy by rank; empty if the rank was given.
    bases_ : (classes, rank, features) array
        Orthonormal rows. A class with too few samples has zeros for those that it lacks.
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        give_up: float = 0.0,
        undecided: object = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rank = rank
        self.give_up = give_up
        self.undecided = undecided
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` may be a path too, and is not needed beside a folder for each class."""
        options = TrainOptions.parse({"rank": self.rank, "give_up": self.give_up})
        self._form = None
        if _is_path(X) or _is_path(y):
            X, y, self._form = read_training(X, y)
        X, y = validate_data(self, X, y, **_ACCEPTED)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        fitting.check_classes(self.classes_)
        with reproducible_arithmetic():
            if options.rank is None:
                seed = check_random_state(self.random_state).randint(2**31)
                best = fitting.cross_validate(_bases(), _rows(X), classes, seed=seed)
                self.rank_, self.accuracies_ = best.rank, best.accuracies
            else:
                self.rank_, self.accuracies_ = options.rank, {}
            self._trained = fitting.train(_bases(), _rows(X), classes, self.rank_)
        self.bases_ = self._trained.fitted["bases"].swapaxes(0, 1)
        return self

    def residuals(self, X: Any, *, relative: bool = False) -> Floats:
        """(samples, classes): the length of what each basis leaves of each sample.

        If `relative`, as a share of the sample's own length.
        """
        check_is_fitted(self)
        X = read_new(X, self._form, self.n_features_in_) if _is_path(X) else X
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        found = np.vstack([each[0] for each in self._trained.distances(_rows(X), [self.rank_])])
        return fitting.relative(found, row_norms(X)[:, None]) if relative else found

    def confidence(self, X: Any) -> Floats:
        """1 - the smallest residual / the next: 0 for a tie, 1 for a perfect fit."""
        return fitting.verdicts(self.residuals(X)).confidence

    def decision_function(self, X: Any) -> Floats:
        """Minus the relative residuals; for two classes, by how much the second fits better."""
        scores = -self.residuals(X, relative=True)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Array:
        found = fitting.verdicts(self.residuals(X))
        labels: Array = self.classes_[found.labels]
        if not self.give_up:
            return labels
        alike = isinstance(self.undecided, Real) and labels.dtype.kind in "iuf"
        undecided = np.array(self.undecided, None if alike else object)
        return np.where(found.confidence < self.give_up, undecided, labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # A given rank always means bases, which cannot part scikit-learn's centred test blobs.
        tags.classifier_tags.poor_score = self.rank is not None
        return tags


@cache
def _bases() -> Classifier:
    return cast(Classifier, registry.configure("classifier", "svd", {}))


def _rows(X: Any) -> Any:
    return X if isinstance(X, np.ndarray) else sparse.csr_array(X)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
