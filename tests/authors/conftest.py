import importlib
import sys
import textwrap

import pytest

from mottle.registry import GROUPS

PREAMBLE = "import numpy as np\nfrom mottle.plugin_api import *\n"


class Site:
    """A folder on the path, in which distributions are laid out as an installer would."""

    def __init__(self, folder):
        self.folder, self.modules = folder, set()

    def write(self, module, source):
        (self.folder / f"{module}.py").write_text(source, "utf-8")
        self.modules.add(module)
        importlib.invalidate_caches()

    def register(self, distribution, group, name, target):
        info = self.folder / f"{distribution.replace('-', '_')}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
        importlib.invalidate_caches()

    def install(self, distribution, name, source, kind="prior"):
        """`source` defines the class `Mine`."""
        self.write(distribution, PREAMBLE + textwrap.dedent(source))
        self.register(distribution, GROUPS[kind], name, f"{distribution}:Mine")


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path / "site")
    site.folder.mkdir()
    monkeypatch.syspath_prepend(site.folder)
    monkeypatch.chdir(tmp_path)
    yield site
    for module in site.modules:
        sys.modules.pop(module, None)
