import os

import pytest

from tests.deploy.images import DEPLOY, PLUGIN, ROOT, Image, build, mottle_image, with_plugin
from tests.deploy.kubernetes import Cluster
from tests.scenes import write_scenes
from tests.servers import program, running


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """The files of both Dockerfiles' images, if MOTTLE_TEST_BUILD asks for those minutes."""
    if not os.environ.get("MOTTLE_TEST_BUILD"):
        return None
    base = build(DEPLOY / "Dockerfile", ROOT, tmp_path_factory.mktemp("image"))
    return base, build(DEPLOY / "plugin.Dockerfile", PLUGIN, tmp_path_factory.mktemp("image"), base)


@pytest.fixture(scope="package")
def images(built, tmp_path_factory):
    """What runs in the place of each image, by repository."""
    if built:
        plain, extended = map(mottle_image, built)
    else:
        plain = mottle_image()
        extended = with_plugin(plain, tmp_path_factory.mktemp("site"))
    return {
        "mottle": plain,
        "mottle-stripes": extended,
        "redis": Image([], local_env={"PATH": str(program("redis-server").parent)}),
        "pgsty/silo": Image(["minio"], local_env={"PATH": str(program("minio").parent)}),
    }


@pytest.fixture(scope="package")
def kubernetes(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("kubernetes"))
    with running(*cluster.servers):
        yield cluster


@pytest.fixture
def photos(tmp_path):
    write_scenes(tmp_path / "photos", 2)
    return tmp_path / "photos"
