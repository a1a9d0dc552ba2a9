"""Build the wheel from the sdist, and run the demo from it in a new environment."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:

        def call(*command: str | Path) -> None:
            subprocess.run(command, cwd=scratch, check=True)

        python = Path(scratch, "venv/bin/python")
        call(sys.executable, "-m", "build", "--quiet", "--outdir", "dist", ROOT)
        call(sys.executable, "-m", "venv", "--without-pip", "venv")
        (wheel,) = Path(scratch, "dist").glob("*.whl")
        install = ["install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt"]
        call(sys.executable, "-m", "pip", "--python", python, *install, wheel)
        call(python, ROOT / "scripts/demo.py")
        if len(list(Path(scratch, "demo/labels").glob("*.png"))) != 2:
            sys.exit("the wheel did not label both photos")
