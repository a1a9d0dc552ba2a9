"""One clean environment outside the checkout, with Mottle from its wheel and no extra."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
PINS = ROOT / "constraints.txt"


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin/python"
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        path = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])
        self.variables = inherited | {"PATH": path, "UV_SYSTEM_CERTS": "1"}

    def run(self, *command, status=0):
        """The output and the errors of a command that is run in the current folder."""
        done = subprocess.run(
            list(map(str, command)),
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def install(self, *arguments):
        pins = "--constraint", PINS, "--build-constraint", PINS
        self.run(UV, "pip", "install", "--python", self.python, *pins, *arguments)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """Its `dist` holds the sdist, and the wheel that was built from that."""
    clean = Environment(tmp_path_factory.mktemp("clean"))
    clean.run(sys.executable, "-m", "venv", clean.folder)
    clean.run(UV, "build", "--build-constraint", PINS, "--out-dir", clean.folder / "dist", ROOT)
    clean.install(*clean.folder.glob("dist/*.whl"))
    return clean


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
