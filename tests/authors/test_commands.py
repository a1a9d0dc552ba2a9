"""`mottle plugins new`, `check` and `show`."""

import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mottle
from examples.geodesic.folds import folded_tissue
from mottle import registry
from mottle.authoring import sketch
from mottle.corpus import File
from tests.scenes import agreement, write_scenes


def start(site, cli, kind, name):
    """Write a package, and install it as its pyproject.toml says."""
    assert cli("plugins", "new", kind, name)[0] == 0
    (folder,) = Path().glob("mottle-*")
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    module = entries[name].partition(":")[0]
    site.write(module, (folder / f"{module}.py").read_text("utf-8"))
    site.register(project["name"], group, name, entries[name])
    return folder / f"test_{module}.py"


@pytest.mark.parametrize("kind", registry.GROUPS)
def test_a_new_package_passes_its_own_test_and_does_its_job(site, cli, kind):
    test = runpy.run_path(str(start(site, cli, kind, "my-idea")))["test_contract"]
    (mark,) = test.pytestmark
    assert len(mark.args[1]) > 1
    for check in mark.args[1]:
        test(check)
    if kind == "classifier":
        labels = np.arange(30) % 3
        samples = np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.1, (30, 3))
        result = mottle.train(samples, labels=labels, classifier="my-idea")
    else:
        truths = write_scenes(Path("photos"), 3)
        plugins = {"features": "filterbank", kind: "my-idea"}
        result = mottle.discover("photos", topics=3, words=20, sweeps=10, **plugins)
        assert agreement(result.labels, truths) > 0.6
    assert result.run["versions"]["mottle-my-idea"] == "1.2"


@pytest.mark.parametrize("name", ["field", "none", "pairs", "a_1"])
def test_a_name_hides_nothing_in_the_source(site, cli, name):
    start(site, cli, "prior", name)
    status, out, _ = cli("plugins", "check", name, "--set", "power=2")
    assert (status, out.splitlines()[-1]) == (0, f"prior {name} keeps its contract.")


@pytest.mark.parametrize("name", ["../up", "My Prior", "3d", "a--b", "", "gaussian", "taken"])
def test_new_refuses_a_name_that_will_not_do(site, cli, name):
    Path("mottle-taken").mkdir()
    status, _, error = cli("plugins", "new", "prior", name)
    assert (status, error.count("\n")) == (1, 1)
    assert not list(Path().rglob("*.toml"))


def test_check_lists_every_failure(site, cli):
    source = """
    class Mine(LocalPrior):
        def weight(self, pairs):
            return pairs.distance * pairs.sites.appearance.std()
    """
    site.install("mine", "looks", source)
    status, out, error = cli("plugins", "check", "looks")
    assert (status, error) == (1, "mottle: prior looks failed 6 of 12 checks\n")
    assert "ok        a picture" in out
    assert "FAILED    points: AttributeError at mine.py:6" in out


def test_a_name_of_two_kinds_needs_its_kind(site, cli):
    start(site, cli, "prior", "svd")
    assert "write prior.svd or classifier.svd" in cli("plugins", "show", "svd")[2]
    assert "--set power=4.0  (number > 0 and <= 20)" in cli("plugins", "show", "prior.svd")[1]


@pytest.fixture
def inputs(site):
    write_scenes(Path(), 1)
    cells = folded_tissue(folds=3)[0]
    cells.to_csv("cells.csv", index=False)
    cells.assign(z=cells.x % 40, time=cells.index % 2).to_csv("deep.csv", index=False)
    Path("cut.png").write_bytes(Path("0.png").read_bytes()[:200])


@pytest.mark.parametrize("file", ["0.png", "cells.csv", "deep.csv"])
def test_show_draws_with_the_options_given(inputs, cli, file):
    assert cli("plugins", "show", "gaussian", "--on", file)[0] == 0
    status, out, _ = cli(
        *("plugins", "show", "gaussian", "--set", "candidates=2", "--on", file, "--out", "two.png")
    )
    assert status == 0
    assert "each with up to 2 of" in out
    nine, two = (np.asarray(Image.open(name)) for name in ("gaussian.png", "two.png"))
    assert np.array_equal(nine[:, :600], two[:, :600])
    assert not np.array_equal(nine, two)


def test_the_drawing_puts_each_document_where_it_lies(site):
    Image.new("RGB", (160, 80), "grey").save("flat.png")
    tiles = registry.configure("prior", "tiles", {"spacing": 80})
    sheet = sketch.draw(sketch.scene_of(File.from_path(Path("flat.png")), "tiles", tiles))
    left, right = np.split(np.asarray(sheet)[-300:, :600].reshape(300, 2, -1, 3), 2, axis=1)
    assert (left == left[0, 0, 0]).all()
    assert (right == right[0, 0, 0]).all()
    assert (left != right).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show nothing", "unknown plugin 'nothing'; installed: blocked,"),
        ("show svd --on 0.png", "only a prior can be drawn"),
        ("show tiles --on 0.png --out 0.png", "0.png exists"),
        ("show tiles --on 0.png --out a.txt", "should end in .png"),
        ("show tiles --on absent.png", "no such file"),
        ("show tiles --on cut.png", "cut.png: the image"),
        ("show tiles --out a.png", "name its image or points with --on"),
        ("check tiles --set spacing=-1", "option spacing: should be greater than 0"),
        ("check tiles --set spcing=1", "unknown setting 'spcing'"),
    ],
)
def test_a_mistake_gets_one_line(inputs, cli, arguments, message):
    status, out, error = cli("plugins", *arguments.split())
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error
