"""A bad plugin is named and harms no other, and a model knows which plugins it needs."""

import shutil

import numpy as np
import pytest

import mottle
from examples.geodesic.folds import folded_tissue
from mottle import registry
from mottle.errors import NotFoundError, PluginError
from mottle.plugin_api import LocalPrior

SOUND = """
class Mine(LocalPrior):
    "A cone."
    radius: float = Field(2.0, gt=0)

    def weight(self, pairs):
        return (self.radius - pairs.distance).clip(0)
"""
FAULTS = {
    "cannot be imported: ModuleNotFoundError: No module named 'absent'": "import absent",
    "cannot be imported: SyntaxError": "def",
    "cannot be imported: SystemExit": "raise SystemExit(3)",
    "cannot be imported: InputError: no licence": "raise InputError('no licence')",
    "cannot be imported: AttributeError": "",
    "must be a subclass of Prior": "Mine = 3",
    "faulty:Mine must be a subclass": "class Mine(Sampler): pass",
    "must define weight": "class Mine(LocalPrior): pass",
    "is for plugin API 2, and this Mottle has 1": SOUND + "    api_version = 2",
    "failed: Pydantic": SOUND + "    mask: np.ndarray | None = None",
}
CELLS = folded_tissue(folds=2)[0][:600]
QUICK = {"topics": 2, "sweeps": 10, "threads": 1}


def errors():
    return {
        (info.distribution, info.name): info.error for info in registry.catalogue() if info.error
    }


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_plugin_is_named_and_breaks_nothing_else(site, cli, message):
    site.install("faulty", "bad", FAULTS[message])
    site.install("sound", "cone", SOUND)
    ((culprit, error),) = errors().items()
    assert culprit == ("faulty", "bad")
    assert error.startswith("prior bad of faulty")
    assert message in error
    status, out, _ = cli("plugins")
    assert status == 0
    assert "BROKEN: prior bad of faulty" in out
    assert "A cone. (sound 1.2)" in out
    with pytest.raises(PluginError, match="prior bad"):
        mottle.discover(CELLS, prior="bad", **QUICK)
    assert registry.configure("prior", "cone", {"radius": 3}).radius == 3


def test_two_packages_that_claim_one_name_are_both_named(site):
    site.install("first", "cone", SOUND)
    site.install("second", "cone", SOUND)
    assert errors().keys() == {("first", "cone"), ("second", "cone")}
    with pytest.raises(PluginError, match="prior cone is offered by both first and second"):
        registry.load("prior", "cone")


def test_a_built_in_keeps_its_name(site):
    site.install("usurper", "gaussian", SOUND)
    assert errors() == {
        ("usurper", "gaussian"): "prior gaussian of usurper has the name of a built-in; rename it"
    }
    run = mottle.discover(CELLS, prior="gaussian", **QUICK).run
    assert run["plugins"]["prior"]["distribution"] == "mottle"


def test_a_plugin_that_raises_is_named(site):
    site.install("sound", "cone", SOUND.replace("self.radius - pairs.distance", "1 / 0"))
    with pytest.raises(PluginError, match="prior cone failed: ZeroDivisionError"):
        mottle.discover(CELLS, prior="cone", **QUICK)


def test_a_model_says_what_to_install(site, cli):
    site.write("cones_inner", "from mottle.plugin_api import *\n" + SOUND)
    site.install("cones", "cone", "from cones_inner import Mine")
    result = mottle.discover(CELLS, "out", prior="cone", settings={"radius": 3}, **QUICK)
    recorded = result.run["plugins"]["prior"]
    assert (recorded["name"], recorded["distribution"]) == ("cone", "cones")
    assert (recorded["version"], recorded["options"]["radius"]) == ("1.2", 3)
    CELLS.to_csv("cells.csv", index=False)
    assert cli("apply", "out", "cells.csv", "--out", "with")[0] == 0

    shutil.rmtree(site.folder / "cones-1.2.dist-info")
    status, _, error = cli("apply", "out", "cells.csv", "--out", "without")
    assert (status, error) == (1, "mottle: the model needs the prior 'cone': install cones\n")


def test_an_installed_plugin_given_as_an_object_is_recorded_by_its_name(site):
    site.install("cones", "cone", SOUND)
    result = mottle.discover(CELLS, prior=registry.load("prior", "cone")(radius=3), **QUICK)
    again = mottle.apply(result.model, CELLS, threads=1)
    assert again.run["plugins"]["prior"] == result.run["plugins"]["prior"]
    assert again.run["plugins"]["prior"]["name"] == "cone"


def test_a_model_of_an_unpackaged_plugin_asks_for_that_object():
    class tiles(LocalPrior):  # a built-in of this name must not stand in for it
        def weight(self, pairs):
            return np.exp(-pairs.distance)

    result = mottle.discover(CELLS, prior=tiles(), **QUICK)
    with pytest.raises(NotFoundError, match=r"needs the prior 'tiles'.*pass it as prior="):
        mottle.apply(result.model, CELLS)
    again = mottle.apply(result.model, CELLS, prior=tiles(), threads=1)
    assert (again.folder / "labels.csv").read_text() == (result.folder / "labels.csv").read_text()
