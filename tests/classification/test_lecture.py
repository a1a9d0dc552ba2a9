"""The figures of Kang's lecture on the USPS digits, and the accuracy of the defaults."""

import numpy as np
import pytest
from scipy.io import loadmat

import mottle


@pytest.fixture(scope="module")
def usps(data):
    names = ("azip", "dzip", "testzip", "dtest")
    return [loadmat(data / f"usps/{name}.mat")[name].T.squeeze() for name in names]


def test_centroids(data):
    folder = data / "usps"
    trained = mottle.train(folder / "azip.dat", labels=folder / "dzip.dat", classifier="centroid")
    result = mottle.apply(trained.model, folder / "testzip.mat", labels=folder / "dtest.dat")
    assert list(result.table["label"][:5].astype(int)) == [9, 2, 3, 2, 6]
    assert result.run["summary"]["right"] == 1623


def test_residuals_of_the_second_test_digit(usps):
    expected = [11.815495, 12.536173, 11.388341, 12.706473, 12.141602]
    expected += [12.926655, 9.455279, 12.577303, 12.061615, 12.551339]
    found = mottle.SVDClassifier(4).fit(*usps[:2]).residuals(usps[2][1:2])
    assert found[0].round(6).tolist() == expected


@pytest.mark.parametrize(
    ("rank", "right"), [(1, 1609), (4, 1806), (10, 1870), (20, 1886), (88, 1789)]
)
def test_digits_right_by_rank(usps, rank, right):
    assert np.sum(mottle.SVDClassifier(rank).fit(*usps[:2]).predict(usps[2]) == usps[3]) == right


def test_defaults_on_the_digits(usps):
    model = mottle.train(usps[0].T, labels=usps[1], shape="16x16").model
    assert mottle.apply(model, usps[2].T, labels=usps[3]).run["summary"]["accuracy"] >= 0.97


@pytest.mark.parametrize(
    ("options", "least"),
    [({}, 0.95), ({"classifier": "eigenfaces", "features": "pixels", "rank": 50}, 0.885)],
)
def test_faces(data, options, least):
    model = mottle.train(data / "faces/train", **options).model
    assert mottle.apply(model, data / "faces/test").run["summary"]["accuracy"] >= least
