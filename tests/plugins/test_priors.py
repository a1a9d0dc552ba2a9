import numpy as np
import pytest

from mottle import registry
from mottle.plugin_api import Sites

GRID = Sites(np.indices((40, 30)).reshape(2, -1).T + 0.5, pitch=1.0)


def assign(name, sites=GRID, **options):
    return registry.configure("prior", name, options).assign(sites)


def test_gaussian_follows_the_papers_formula():
    tiles = assign("tiles", spacing=10).documents[:, 0]
    places = np.array([GRID.positions[tiles == j].mean(axis=0) for j in range(12)])
    documents, weights = assign("gaussian", spacing=10, sigma=7)
    squares = ((places[documents] - GRID.positions[:, None]) ** 2).sum(axis=2)
    offered = weights > 0
    assert offered.sum(axis=1).max() == 9
    np.testing.assert_allclose(weights[offered], np.exp(-squares[offered] / 49), rtol=1e-4)


def test_tiles_partition_the_item():
    documents, _ = assign("tiles", spacing=10)
    assert documents.shape[1] == 1
    assert np.bincount(documents[:, 0]).tolist() == [100] * 12


def test_windows_overlap_evenly():
    _, weights = assign("windows", spacing=10)
    inner = ((GRID.positions > 5) & (GRID.positions < (35, 25))).all(axis=1)
    assert set(np.unique(weights)) == {0, 1}
    assert (weights[inner].sum(axis=1) == 4).all()


@pytest.mark.parametrize("name", ["gaussian", "windows", "tiles"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_unit_and_origin_change_nothing(name, dimensions):
    points = np.random.default_rng(dimensions).uniform(0, 40, (2000, dimensions))
    plain, moved = assign(name, Sites(points, 1.0)), assign(name, Sites(points * 1e3 - 4e11, 1e3))
    shares = [
        np.bincount(documents.ravel(), weights.ravel()) for documents, weights in (plain, moved)
    ]
    np.testing.assert_allclose(*shares, rtol=1e-2)
