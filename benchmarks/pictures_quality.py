"""Labels of photos and video beside k-means, on plain DINOv2 tokens and on Mottle's features."""

import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import mottle
from benchmarks.harness import data, print_table, score
from benchmarks.peers.dino_kmeans import cluster, tokens
from mottle import registry

SEEDS = range(3)
Labeller = Callable[[Path, int], Path]
"""Labels a data set with a seed, inside a scratch folder, and says where the masks are."""


def remembering(name: str):
    """An extractor that sees each picture once, however many runs use it."""
    seen = {}

    class Remembering(registry.load("features", name)):
        def extract(self, image):
            if (key := zlib.crc32(image.tobytes())) not in seen:
                seen[key] = super().extract(image).astype(np.float16)
            return seen[key]

    return Remembering()


def labellers(images: Path, name: str, priors: list[str]) -> Iterator[tuple[str, Callable]]:
    def kmeans(grids, count: int, scratch: Path, seed: int) -> Path:
        cluster(grids, scratch, count, seed)
        return scratch

    def ours(prior: str, count: int | str, scratch: Path, seed: int) -> Path:
        mottle.discover(images, scratch, features=extractor, prior=prior, topics=count, seed=seed)
        return scratch / "labels"

    if name == "dinov2":
        yield "k-means on DINOv2 tokens", partial(kmeans, tokens(images))
    extractor = remembering(name)
    pixels = {path: np.asarray(Image.open(path).convert("RGB")) for path in images.iterdir()}
    grids = {path: extractor.extract(pixels[path]) for path in sorted(pixels)}
    yield "k-means on Mottle's features", partial(kmeans, grids)
    for prior in priors:
        yield f"Mottle, `--prior {prior}`", partial(ours, prior)


def mean(labeller: Labeller, judge: Callable[[Path], list[float]]) -> list[float]:
    scores = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            scores.append(judge(labeller(Path(scratch), seed)))
    return np.mean(scores, axis=0).tolist()


def photo_rows() -> Iterator[list[object]]:
    def judge(masks: Path) -> list[float]:
        scores = score("masks", masks, data() / "msrc/truth")
        return [scores["miou"], scores["table_1_f1"]]

    plans = [("texture", ["image", "edges"], [15]), ("dinov2", ["edges"], [15, 10])]
    for name, priors, counts in plans:
        for method, label in labellers(data() / "msrc/images", name, priors):
            for count in counts + ["auto"] * method.endswith("edges`"):
                yield [f"`{name}`", count, method, *mean(partial(label, count), judge)]


def video_rows() -> Iterator[list[object]]:
    truth = data() / "davis-cows/truth"
    names = sorted(path.name for path in truth.glob("*.png"))
    true = np.array([Image.open(truth / name) for name in names])

    def judge(masks: Path) -> list[float]:
        found = np.array([Image.open(masks / name) for name in names])
        flicker = (found[1:] != found[:-1])[true[1:] == true[:-1]].mean()
        return [score("masks", masks, truth)["classes"]["object"]["iou"], 100 * flicker]

    for name in ("texture", "dinov2"):
        for method, label in labellers(data() / "davis-cows/images", name, ["edges", "spacetime"]):
            yield [f"`{name}`", method, *mean(partial(label, 4), judge)]


if __name__ == "__main__":
    print_table("MSRC", ["Features", "Topics", "Method", "mIoU", "F1"], photo_rows())
    print_table("DAVIS cows", ["Features", "Method", "Object IoU", "Flicker, %"], video_rows())
