import pytest

import mottle
from tests.points.tissues import simulate


@pytest.fixture(scope="session")
def tissue():
    """Two samples of three layers, and each cell's layer."""
    return simulate(cells=1200, samples=2, contrast=0.9)


@pytest.fixture(scope="session")
def cells(tissue):
    return tissue[0]


@pytest.fixture(scope="session")
def found(cells):
    return mottle.discover(cells, topics=3)
