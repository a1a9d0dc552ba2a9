"""Plugins as real packages: the tutorial's, and the example on a Celery worker."""

import re
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from examples.geodesic.folds import folded_tissue
from mottle import registry
from tests.servers import Minio, Mottle, Redis, cluster_settings, running

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.timeout(600)


def test_the_tutorial_runs(clean):
    """A Python block whose first line is a comment with a path is the content of that file."""
    folded_tissue(folds=3)[0].to_csv("cells.csv", index=False)
    clean.install("pytest")
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.M | re.S):
        if language == "sh":
            clean.run("bash", "-euo", "pipefail", "-c", code)
        elif path := re.match(r"# (\S+\.py)\n", code):
            Path(path[1]).write_text(code, "utf-8")
        else:
            clean.run("python", "-c", code)
    assert '"stretch": 4.0' in Path("out/run.json").read_text()
    assert Path("layers.png").exists()


def test_the_example_beats_gaussian_from_a_worker_that_alone_has_it(clean, cli, tmp_path):
    clean.install(ROOT / "examples/geodesic")
    assert "keeps its contract" in clean.run("mottle", "plugins", "check", "geodesic")
    assert "geodesic" not in {info.name for info in registry.catalogue()}
    cells, regions = folded_tissue()
    cells.to_csv("cells.csv", index=False)

    with running(Redis(tmp_path), Minio(tmp_path)) as stores:
        settings = cluster_settings(*stores)
        gateway = Mottle("serve", tmp_path, **settings)
        with running(gateway, Mottle("worker", tmp_path, python=clean.python, **settings)):
            server = "--server", gateway.address
            listing = cli("plugins", *server)[1]
            assert "(mottle-geodesic 0.1.0)" in listing
            assert "--set gap=2.2" in listing

            def discover(prior, *options):
                job = "cells.csv", "--topics=3", "--prior", prior, "--out", prior
                return cli("discover", *job, *options, *server)

            status, _, error = discover("geodesic", "--set", "gap=-1", "--detach")
            assert status == 1
            assert "option gap" in error
            assert discover("geodesic", "--set", "gap=2.1")[0] == discover("gaussian")[0] == 0

    assert '"gap": 2.1' in Path("geodesic/run.json").read_text()
    geodesic, gaussian = (
        adjusted_rand_score(regions, pd.read_csv(f"{prior}/labels.csv").topic)
        for prior in ("geodesic", "gaussian")
    )
    assert geodesic > max(0.85, gaussian + 0.05)
    assert "install mottle-geodesic" in cli("apply", "geodesic", "cells.csv", "--out", "again")[2]
