import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mottle import registry
from mottle.contracts.priors import checked_candidates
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


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    name=st.sampled_from(["gaussian", "windows", "tiles", "image", "edges", "spacetime"]),
    shape=st.tuples(st.integers(1, 200), st.integers(2, 3)),
    extent=st.sampled_from([0, 1, 30, 1e6]),
    lasts=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_sites_get_sound_candidates(name, shape, extent, lasts, seed):
    rng, count = np.random.default_rng(seed), shape[0]
    times = rng.integers(20, size=count).astype(float) if lasts else None
    sites = Sites(extent * rng.random(shape), 1.0, times, rng.normal(size=(count, 4)).astype("f"))
    documents, weights = checked_candidates(assign(name, sites), count, name)
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(assign(name, sites).documents, documents)


def test_edges_shares_no_document_across_an_outline():
    left = GRID.positions[:, 0] < 17
    noise = np.random.default_rng(0).normal(0, 0.2, (len(GRID), 4))
    sites = Sites(GRID.positions, 1.0, appearance=(5 * left[:, None] + noise).astype("f"))
    for name, apart in (("edges", True), ("gaussian", False)):
        documents, weights = assign(name, sites)
        here, there = (set(documents[side][weights[side] > 1e-3]) for side in (left, ~left))
        assert here.isdisjoint(there) == apart
