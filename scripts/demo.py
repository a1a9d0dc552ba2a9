"""Run the main job through the embedded service, on a folder or on scikit-learn's two photos."""

import socket
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import grpc

MOTTLE = [sys.executable, "-m", "mottle.cli"]


def copy_photos(folder: Path) -> Path:
    folder.mkdir()
    for photo in resources.files("sklearn.datasets.images").iterdir():
        if photo.name.endswith(".jpg"):
            (folder / photo.name).write_bytes(photo.read_bytes())
    return folder


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def main(images: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        job = [images] if images else [str(copy_photos(Path(scratch, "photos"))), "--topics", "6"]
        address = free_address()
        serve = [*MOTTLE, "serve", "--listen", address, "--data", f"{scratch}/service"]
        with subprocess.Popen(serve) as server:
            try:
                with grpc.insecure_channel(address) as channel:
                    grpc.channel_ready_future(channel).result(timeout=60)
                delivery = ["--server", address, "--out", "demo", "--overwrite"]
                return subprocess.call([*MOTTLE, "discover", *job, *delivery])
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
