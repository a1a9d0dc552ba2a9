"""Run the main job through the embedded service, on a folder or on scikit-learn's two photos."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

MOTTLE = [sys.executable, "-m", "mottle.cli"]


def copy_photos(folder: Path) -> Path:
    folder.mkdir()
    for photo in resources.files("sklearn.datasets.images").iterdir():
        if photo.name.endswith(".jpg"):
            (folder / photo.name).write_bytes(photo.read_bytes())
    return folder


@contextmanager
def service(folder: Path) -> Iterator[str]:
    """The address of a new server. Its log is shown only if it fails to start."""
    command = [*MOTTLE, "serve", "--listen", "127.0.0.1:0", "--store-folder", folder / "store"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            address = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())
            if not address:
                sys.exit((folder / "log").read_text())
            yield address[0]
        finally:
            server.terminate()


def main(images: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch, service(Path(scratch)) as address:
        if images:
            job = [Path(images).expanduser()]
        else:
            job = [copy_photos(Path(scratch, "photos")), "--topics", "6"]
        delivery = ["--server", address, "--out", "demo", "--overwrite"]
        return subprocess.call([*MOTTLE, "discover", *job, *delivery])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
