"""Spatial LDA on points as a scikit-learn estimator."""

import os
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from mottle import library
from mottle.arrays import Array, Floats, Integers
from mottle.contracts.priors import Prior
from mottle.discovery.points.model import PointModel
from mottle.errors import InputError
from mottle.parallel import available_threads
from mottle.readers.points import USUAL_NAMES
from mottle.readers.tables import find_column
from mottle.result import Result


class SpatialLDA(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the regions among points that each have a category, as `mottle discover` does.

    `X` is either a table (a data frame, AnnData or a path), or positions of shape (points, 2) or
    (points, 3) with the categories as the second argument, or one array whose last column holds
    the categories. Beside a table with a column of categories, the second argument is ignored,
    as in any clusterer. `samples` keeps the points of different tissues apart.

    Parameters
    ----------
    n_components : int or str
        The number of topics, "auto", or a range to choose from, such as "3-8".
    prior : str or Prior, optional
        The spatial prior.
    doc_topic_prior, topic_word_prior : float, optional
        α and β. By default the topics' prior comes from clusters of neighbourhoods.
    max_iter : int, optional
        Sweeps when fitting. By default, as many as the likelihood needs to settle.
    columns : dict, optional
        A table's column for any of `x`, `y`, `z`, `time`, `category` and `sample`.
    n_jobs : int, optional
        Threads, by default all cores. The result does not depend on it.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : (topics, categories) array
        Each topic's probability of each category.
    categories_ : (categories,) array of str
    n_components_ : int
    labels_ : (points,) array
        Each training point's topic, or -1 where it lacks a coordinate.
    n_iter_ : int
        Sweeps that the fit took.
    model_ : PointModel
        `model_.save(path)` writes a file for `mottle apply`.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        prior: str | Prior | None = None,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        max_iter: int | None = None,
        columns: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.prior = prior
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.columns = columns
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, samples: Any = None) -> Self:
        self.fit_transform(X, y, samples=samples)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, samples: Any = None) -> Integers:
        return self.fit(X, y, samples=samples).labels_

    def fit_transform(self, X: Any, y: Any = None, *, samples: Any = None) -> Floats:
        seed = self.random_state
        options = {
            "topics": self.n_components,
            "prior": self.prior,
            "alpha": self.doc_topic_prior,
            "beta": self.topic_word_prior,
            "sweeps": self.max_iter,
            "seed": seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31),
        }
        chosen = {name: value for name, value in options.items() if value is not None}
        table, columns = self._table(X, y, samples, reset=True)
        result = library.discover(table, threads=self._threads(), **chosen, **columns)
        self.model_ = cast(PointModel, result.model)
        self.components_, self.categories_ = self.model_.topics, np.array(self.model_.categories)
        self.n_components_ = len(self.components_)
        self.n_iter_ = result.run["summary"]["sweeps"]
        mix = self._mix(result)
        self.labels_ = _labels(mix)
        return mix

    def transform(self, X: Any, y: Any = None, *, samples: Any = None) -> Floats:
        """(points, topics): the topic mix at each point; NaN where it lacks a coordinate."""
        check_is_fitted(self)
        table, columns = self._table(X, y, samples, reset=False)
        prior = {"prior": self.prior} if isinstance(self.prior, Prior) else {}
        options: dict[str, Any] = {"threads": self._threads(), **prior, **columns}
        return self._mix(library.apply(self.model_, table, **options))

    def predict(self, X: Any, y: Any = None, *, samples: Any = None) -> Integers:
        """(points,): each point's topic, or -1 where it lacks a coordinate."""
        return _labels(np.asarray(self.transform(X, y, samples=samples)))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"mix_{topic}" for topic in range(self.n_components_)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # a matrix of arbitrary features has no meaning here
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _table(
        self, X: Any, categories: Any, samples: Any, *, reset: bool
    ) -> tuple[Any, dict[str, Any]]:
        """An input for `discover`, and the options that name its columns."""
        columns = dict(self.columns or {})
        if isinstance(X, str | os.PathLike) or hasattr(X, "obsm"):
            if samples is not None:
                raise InputError("for a path or AnnData, name the column of samples in `columns`")
            return X, columns
        if isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X):
            table = X
            if "category" in columns or find_column(X, USUAL_NAMES["category"], "X"):
                categories = None
        else:
            array = validate_data(
                self,
                X,
                reset=reset,
                dtype=None,
                ensure_all_finite=False,
                ensure_min_samples=2 if reset else 1,
            )
            table = self._frame(array, categories is None)
            if not reset and self.model_.columns.z and "z" not in table:
                raise InputError("the model has three axes: pass x, y, z and the categories")
        added = {"category": categories, "sample": samples}
        added = {role: np.asarray(values) for role, values in added.items() if values is not None}
        for role, values in added.items():
            if values.shape != (len(table),):
                raise InputError(
                    f"expected a {role} for each of {len(table):,} points, got {values.shape}"
                )
        return table.assign(**added), columns | {role: role for role in added}

    def _frame(self, array: Array, ends_in_categories: bool) -> pd.DataFrame:
        dimensions = array.shape[1] - ends_in_categories
        if dimensions not in {2, 3}:
            raise InputError(
                "expected positions of shape (points, 2) or (points, 3) and their categories, "
                f"got an array of shape {array.shape}"
            )
        names = [*"xyz"[:dimensions], *["category"] * ends_in_categories]
        return pd.DataFrame(array, columns=names).infer_objects()

    def _mix(self, result: Result) -> Floats:
        if unseen := result.run["summary"].get("unseen_categories"):
            warnings.warn(f"the model has not seen the categories {list(unseen)}", stacklevel=3)
        names = list(self.get_feature_names_out())
        return pd.read_csv(result.folder / "labels.csv", usecols=names)[names].to_numpy(float)

    def _threads(self) -> int | None:
        if self.n_jobs is None or self.n_jobs >= 0:
            return self.n_jobs
        return max(1, available_threads() + 1 + self.n_jobs)


def _labels(mix: Floats) -> Integers:
    return np.where(np.isnan(mix[:, 0]), -1, mix.argmax(axis=1))
