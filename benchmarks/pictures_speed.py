"""Whole processes on photos and video: beside the peers, on unusual inputs, and at ten times the
size. Name some of `peers`, `deep`, `shapes` and `growth` to run only those."""

import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.harness import MOTTLE, Cost, data, print_table, process_cost, score

FILTERS = [sys.executable, "-m", "benchmarks.peers.filters_lda"]
DINO = [sys.executable, "-m", "benchmarks.peers.dino_kmeans"]
HEADER = ["Work", "Threads", "Peer, s", "Mottle, s", "Ratio", "Peer, MB", "Mottle, MB"]


def discover(source: Path, scratch: Path, options: str, threads: int = 2) -> Cost:
    delivery = ["--out", scratch / "out", "--overwrite", "--threads", threads]
    return process_cost([*MOTTLE, "discover", source, *delivery, *options.split()], threads)


def row(work: str, threads: int, peer: Cost, ours: Cost) -> list[object]:
    times = [peer.seconds, ours.seconds, peer.seconds / ours.seconds]
    return [work, threads, *times, round(peer.megabytes), round(ours.megabytes)]


def quality(scratch: Path) -> list[float]:
    folders = scratch / "peer", scratch / "out/labels"
    return [score("masks", each, data() / "msrc/truth")["miou"] for each in folders]


def peers(scratch: Path) -> Iterator[list[object]]:
    images = data() / "msrc/images"
    for threads in (1, 2):
        peer = process_cost([*FILTERS, images, scratch / "peer", threads], threads)
        for features in ("filterbank --words 200", "texture"):
            ours = discover(images, scratch, f"--topics 15 --features {features}", threads)
            yield row(f"`{features.split()[0]}`", threads, peer, ours) + quality(scratch)


def deep(scratch: Path) -> Iterator[list[object]]:
    images, os.environ["MOTTLE_CACHE"] = data() / "msrc/images", str(scratch / "cache")
    peer = process_cost([*DINO, images, scratch / "peer", 15], 2)
    first = discover(images, scratch, "--features dinov2 --topics 15")
    yield row("`dinov2`", 2, peer, first) + quality(scratch)
    again = discover(images, scratch, "--features dinov2 --topics 10")
    yield [*row("`dinov2` with other topics; the peer is the first run", 2, first, again), "", ""]


def photos(folder: Path, count: int, size: tuple[int, int] | None = None) -> Path:
    """Distinct photos: those of MSRC, shifted a little more each time round."""
    folder.mkdir()
    paths = sorted((data() / "msrc/images").iterdir())
    paths = paths[:: max(1, len(paths) // count)]
    for index, path in enumerate(islice(cycle(paths), count)):
        image = Image.fromarray(np.roll(Image.open(path), index // len(paths), axis=1))
        image.resize(size or image.size).save(folder / f"{index}.jpg", quality=90)
    return folder


def clip() -> Path:
    return next((data() / "video").glob("*.mp4"))


def film(path: Path, count: int) -> Path:
    """The clip, over and over."""
    with av.open(clip()) as source:
        frames = [frame.to_ndarray(format="yuv420p") for frame in source.decode(video=0)]
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast"}, width=768, height=432)
        for planes in islice(cycle(frames), count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())
    return path


def shapes(scratch: Path) -> Iterator[list[object]]:
    for count, size in [(3, (640, 480)), (1000, (64, 64)), (8, (1600, 1200))]:
        images = photos(scratch / str(count), count, size)
        peer = process_cost([*FILTERS, images, scratch / "peer", 2], 2)
        ours = discover(images, scratch, "--topics 15")
        yield row(f"{count:,} photos of {size[0]}×{size[1]}", 2, peer, ours)
    discover(clip(), scratch, "--topics 6 --frame-step 8")
    ours = process_cost([*MOTTLE, "apply", scratch / "out", clip(), "--out", scratch / "again"], 2)
    with av.open(clip()) as container:
        playing = Cost(container.duration / 1e6, 0)
    yield row("`apply` on the 768×432 clip; the peer is its playing time", 2, playing, ours)


def growth(scratch: Path) -> Iterator[list[object]]:
    for kind, make, count in [("photos", photos, 240), ("frames.mp4", film, 400)]:
        inputs = (make(scratch / f"{n}{kind}", n) for n in (count, 10 * count))
        small, large = (discover(each, scratch, "--topics 15") for each in inputs)
        times = [small.seconds, large.seconds, large.seconds / small.seconds]
        yield [f"{count} and {10 * count:,} {Path(kind).stem}", *times, round(large.megabytes)]


TABLES = {
    peers: ("MSRC, beside OpenCV, faiss and tomotopy", [*HEADER, "Peer, mIoU", "Mottle, mIoU"]),
    deep: ("MSRC, beside transformers and k-means", [*HEADER, "Peer, mIoU", "Mottle, mIoU"]),
    shapes: ("Other inputs, with the defaults", HEADER),
    growth: ("Ten times the size", ["Input", "Usual, s", "Tenfold, s", "Ratio", "Tenfold, MB"]),
}

if __name__ == "__main__":
    for rows, (title, header) in TABLES.items():
        if rows.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                print_table(title, header, rows(Path(folder)))
