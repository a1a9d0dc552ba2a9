import pytest

import mottle
from mottle.client import Client
from tests.servers import Mottle
from tests.service.rig import BRISK, OPTIONS, Cluster, Gates, write_photos


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


@pytest.fixture(scope="package")
def stages(tmp_path_factory):
    """The stages of a small job, in order."""
    result = mottle.discover(write_photos(tmp_path_factory.mktemp("photos")), **OPTIONS)
    return [*result.run["timings"], "record"]


@pytest.fixture(scope="package")
def _embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    gates = Gates(folder)
    with Mottle(
        "serve", folder, gates.env(), **BRISK | {"threads": 2, "lease_seconds": 5}
    ) as server:
        server.gates = gates
        yield server


@pytest.fixture
def embedded(_embedded):
    """A server over a local folder, with `gates`."""
    _embedded.gates.reset()
    return _embedded.start()


@pytest.fixture
def client(embedded):
    with Client(embedded.address) as client:
        yield client


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.restore()
        yield cluster
    finally:
        for server in reversed(cluster.servers):
            server.stop()


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.restore()
    return shared_cluster
