"""The manual's examples run, and its links lead somewhere.

The examples of plugins.md and api.md need installs and servers, and run in those tests.
"""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {path.stem.lower(): path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
WITH_INPUTS = sorted(path.stem for path in (ROOT / "tests/examples").glob("[a-z]*.py"))


@pytest.mark.parametrize("page", WITH_INPUTS)
def test_examples_run(page, tmp_path, monkeypatch):
    importlib.import_module(f"tests.examples.{page}").prepare(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles}
