"""The example prior, as an object. tests/installs has it as a package on a worker."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from examples.geodesic.mottle_geodesic import Geodesic
from mottle.checks import check_plugin
from mottle.contracts.priors import checked_candidates
from mottle.plugin_api import Sites

GRID = np.indices((40, 21)).reshape(2, -1).T.astype(float)


def shared(sites, first, second):
    """How many documents both groups of sites may join."""
    documents, weights = Geodesic(spacing=12).assign(sites)
    ours, theirs = (set(documents[each][weights[each] > 0]) for each in (first, second))
    return len(ours & theirs)


def test_it_keeps_the_contract():
    check_plugin(Geodesic())


def test_documents_stop_at_a_gap_and_go_around_its_end():
    x, y = GRID.T
    for cleft, crossings in [(abs(y - 10) < 2, False), ((abs(y - 10) < 2) & (x > 2), True)]:
        sites = Sites(GRID[~cleft], pitch=1.0)
        above, near = sites.positions[:, 1] < 10, sites.positions[:, 0] < 8
        far = sites.positions[:, 0] > 30
        assert shared(sites, above & far, ~above & far) == 0
        assert bool(shared(sites, above & near, ~above & near)) == crossings


def test_documents_stop_at_an_outline():
    above = GRID[:, 1] < 10
    faint, stark = (Sites(GRID, 1.0, appearance=above[:, None] * step) for step in (0.5, 2.0))
    assert shared(faint, above, ~above) > 0
    assert shared(stark, above, ~above) == 0


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 60), st.integers(2, 3)), elements=st.floats(-99, 99)))
def test_any_points_get_documents(positions):
    found = Geodesic().assign(Sites(positions, pitch=3.0))
    weights = checked_candidates(found, len(positions), "geodesic").weights
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
