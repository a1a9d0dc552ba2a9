import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mottle import InputError, SVDClassifier
from tests.classification.shapes import draw, save

DIGITS, TRUTH = load_digits(return_X_y=True)


@pytest.mark.parametrize("rank", [None, 3])
def test_scikit_learns_checks(rank):
    results = check_estimator(SVDClassifier(rank), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_grid_search_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SVDClassifier())
    search = GridSearchCV(pipeline, {"svdclassifier__rank": [1, 10]}, cv=2).fit(DIGITS, TRUTH)
    assert search.best_params_ == {"svdclassifier__rank": 10}


def test_centred_classes_on_opposite_sides_are_told_apart():
    points, classes = make_blobs(200, centers=[[4] * 6, [-4] * 6], random_state=0)
    fitted = SVDClassifier().fit(points[:100], classes[:100])
    assert (fitted.rank_, fitted.score(points[100:], classes[100:])) == (0, 1)


@pytest.mark.parametrize("seed", range(20))
def test_residuals_equal_least_squares_on_a_full_svd(seed):
    rng = np.random.default_rng(seed)
    features, rank, sizes = rng.integers(2, 20), rng.integers(1, 25), rng.integers(1, 30, 3)
    classes = rng.permutation(np.repeat([0, 1, 2], sizes))
    known, new = (rng.normal(size=(count, features)) for count in (len(classes), 300))
    expected = []
    for each in range(3):
        basis = np.linalg.svd(known[classes == each], False)[2][: min(rank, features - 1)].T
        expected.append(np.linalg.norm(new.T - basis @ np.linalg.lstsq(basis, new.T)[0], axis=0))
    for form in (np.asarray, sparse.csr_matrix):
        fitted = SVDClassifier(rank).fit(form(known), classes)
        assert fitted.residuals(form(new)) == pytest.approx(np.transpose(expected), abs=1e-6)
    relative = np.transpose(expected / np.linalg.norm(new, axis=1))
    assert fitted.residuals(new, relative=True) == pytest.approx(relative, abs=1e-6)


def test_repeated_and_zero_samples_add_nothing_to_a_basis():
    fitted = SVDClassifier(2).fit([[1, 0, 0], [1, 0, 0], [2, 0, 0], [0, 0, 0]], [0, 0, 0, 1])
    assert fitted.residuals([[1, 2, 2], [0, 0, 0]]) == pytest.approx(
        np.array([[8**0.5, 3], [0, 0]])
    )


@pytest.mark.parametrize("kind", [int, str])
def test_giving_up_leaves_the_surer_answers(kind):
    truth = TRUTH.astype(kind)
    fitted = SVDClassifier(6, give_up=0.1).fit(DIGITS[:900], truth[:900])
    found = fitted.predict(DIGITS[900:])
    decided = found != -1
    assert np.array_equal(decided, fitted.confidence(DIGITS[900:]) >= 0.1)
    always = fitted.set_params(give_up=0).score(DIGITS[900:], truth[900:])
    assert np.mean(found[decided] == truth[900:][decided]) > always + 0.01


def test_paths(tmp_path):
    images, classes = draw(18)
    fitted = SVDClassifier(2).fit(save(tmp_path / "in", images, classes))
    assert list(fitted.predict(tmp_path / "in")) == sorted(classes)
    assert np.array_equal(fitted.predict(images.reshape(18, -1)), classes)
    np.save(tmp_path / "x.npy", DIGITS.T)
    np.savetxt(tmp_path / "y.txt", TRUTH)
    fitted = SVDClassifier(10).fit(tmp_path / "x.npy", tmp_path / "y.txt")
    assert fitted.score(tmp_path / "x.npy", TRUTH) > 0.98


def test_a_bad_parameter_is_named():
    with pytest.raises(InputError, match=r"rank: .*got -1"):
        SVDClassifier(-1).fit(DIGITS, TRUTH)
