"""A store of format 1, as a server left it when it was killed. Never write the fixture again.

It holds a table of six colours, a job that trained a classifier on it, and one that was under way.
"""

import shutil
from pathlib import Path

import mottle
from mottle.client import Client
from mottle.jobs.records import Pool
from mottle.jobs.store import FolderStore
from tests.servers import Mottle, until
from tests.service.rig import BRISK, keys

STORE = Path(__file__).parents[1] / "fixtures/store-1"
CLASSES = ["red"] * 3 + ["green"] * 3


def test_a_store_of_format_1_is_served(tmp_path):
    shutil.copytree(STORE, tmp_path / "store")
    with Mottle("serve", tmp_path, **BRISK) as server, Client(server.address) as client:
        [corpus], (finished, interrupted) = client.resources("corpora"), client.jobs()
        assert (finished.state, finished.corpus) == ("succeeded", corpus.name)
        assert list(client.fetch(interrupted.name).table["label"]) == CLASSES

        client.delete(client.job(interrupted.name).labeling)  # which sweeps the whole store
        until(lambda: not keys(server, "active", "unswept"))
        assert list(client.fetch(finished.labeling).table["label"]) == CLASSES
        assert list(client.apply(finished.model, corpus).table["label"]) == CLASSES
        client.download_model(finished.model, tmp_path / "model.mottle")
    assert mottle.load(tmp_path / "model.mottle").kind == "classifier"


def test_a_pool_of_format_1_is_read():
    pool = Pool.read(FolderStore(STORE), "pools/default")
    assert [plugin.name for plugin in pool.plugins] == ["pixels", "svd"]
