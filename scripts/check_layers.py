"""Run import-linter, which needs the package in one folder, as it is in the wheel."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    with tempfile.TemporaryDirectory() as tree:
        for package, folder in project["tool"]["scikit-build"]["wheel"]["packages"].items():
            shutil.copytree(ROOT / folder, Path(tree, package))
        # -S leaves out the editable install's import hook, which would point back at the checkout.
        lint = "from importlinter.cli import lint_imports_command as lint; lint()"
        command = [
            sys.executable,
            "-S",
            "-c",
            lint,
            "--no-cache",
            ROOT / "pyproject.toml",
        ]
        path = os.pathsep.join([tree, *sys.path])
        sys.exit(subprocess.call(command, cwd=tree, env=os.environ | {"PYTHONPATH": path}))
