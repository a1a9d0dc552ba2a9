"""Run the main job through the embedded service, on a folder or on scikit-learn's two photos."""

import re
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

MOTTLE = [sys.executable, "-m", "mottle.cli"]


def copy_photos(folder: Path) -> Path:
    folder.mkdir()
    for photo in resources.files("sklearn.datasets.images").iterdir():
        if photo.name.endswith(".jpg"):
            (folder / photo.name).write_bytes(photo.read_bytes())
    return folder


def main(images: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        job = [images] if images else [str(copy_photos(Path(scratch, "photos"))), "--topics", "6"]
        serve = [*MOTTLE, "serve", "--listen", "127.0.0.1:0", "--store-folder", f"{scratch}/store"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.findall(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
                delivery = ["--server", address, "--out", "demo", "--overwrite"]
                return subprocess.call([*MOTTLE, "discover", *job, *delivery])
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
