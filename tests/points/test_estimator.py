import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.utils.estimator_checks import parametrize_with_checks

import mottle
from mottle import InputError, SpatialLDA
from mottle.plugin_api import LocalPrior


class OnAnyMatrix(SpatialLDA):
    """scikit-learn's checks pass matrices of any width, and targets: make points of those."""

    def _table(self, X, categories, samples, *, reset):
        return super()._table(X, None, samples, reset=reset)

    def _frame(self, array, ends_in_categories):
        points = np.column_stack([array[:, 0], array[:, -1], np.arange(len(array)) % 2])
        return super()._frame(points, ends_in_categories)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@parametrize_with_checks([OnAnyMatrix(2, n_jobs=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_every_form_of_input_gives_the_labels_of_discover(cells, found, tmp_path):
    cells.to_csv(tmp_path / "cells.csv")
    positions, kinds, samples = cells[["x", "y"]], cells["cell_type"], cells["sample"]
    for labels in (
        SpatialLDA(3).fit_predict(cells),
        SpatialLDA(3).fit_predict(tmp_path / "cells.csv"),
        SpatialLDA(3).fit_predict(positions, kinds, samples=samples),
        SpatialLDA(3).fit_predict(positions.to_numpy(), list(kinds), samples=samples),
        SpatialLDA(3).fit_predict(cells.to_numpy()[:, 1:], samples=samples),
    ):
        np.testing.assert_array_equal(labels, found.table["topic"])


def test_a_fitted_estimator_predicts_transforms_and_saves(cells, tmp_path):
    model = SpatialLDA(3).set_output(transform="pandas").fit(cells)
    assert model.components_.shape == (3, len(model.categories_))
    np.testing.assert_array_equal(model.predict(cells), model.labels_)
    assert list(model.transform(cells)) == ["mix_0", "mix_1", "mix_2"]
    model.model_.save(tmp_path / "m.mottle")
    applied = mottle.apply(tmp_path / "m.mottle", cells)
    np.testing.assert_array_equal(applied.table["topic"], model.labels_)


def test_unseen_categories_warn_and_unplaced_points_get_minus_one(cells):
    new = cells.copy()
    new.loc[0, "x"], new.loc[1, "cell_type"] = np.nan, "NK"
    with pytest.warns(UserWarning, match="not seen.*NK"):
        labels = SpatialLDA(3).fit(cells).predict(new)
    assert np.flatnonzero(labels < 0).tolist() == [0]


class Cone(LocalPrior):
    slope: float = 0.6

    def weight(self, pairs):
        return np.maximum(1 - self.slope * pairs.distance, 0)


def test_a_prior_may_be_an_instance(tissue):
    cells, truth = tissue
    model = clone(SpatialLDA(3, prior=Cone())).fit(cells)
    assert ari(truth, model.labels_) > 0.75
    np.testing.assert_array_equal(model.predict(cells), model.labels_)
    assert (SpatialLDA(3, prior=Cone(slope=2)).fit_predict(cells) != model.labels_).any()


def test_z_is_not_mistaken_for_the_categories():
    rng = np.random.default_rng(0)
    positions = rng.integers(4, size=(100, 3))
    model = SpatialLDA(2).fit(positions, rng.integers(4, size=100))
    with pytest.raises(InputError, match="three axes"):
        model.predict(positions)


@pytest.mark.parametrize(
    ("width", "kinds", "cause"),
    [(2, None, "and their categories"), (7, None, r"shape \(9, 7\)"), (2, [1], "each of 9 points")],
)
def test_wrong_shapes_are_refused(width, kinds, cause):
    with pytest.raises(InputError, match=cause):
        SpatialLDA(2).fit(np.ones((9, width)), kinds)
