"""Pictures for the report: each shard keeps a few, and one step puts them on a page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from mottle.arrays import Array, Bytes, Floats
from mottle.bundle import Bundle
from mottle.corpus import natural_order
from mottle.report.page import picture, render
from mottle.report.palette import PALETTE
from mottle.resampling import resample
from mottle.steps import Context, Step

OVERLAYS = 36
"""The most frames that a report shows, however large the corpus."""
_OVERLAY_SIDE = 320
_PATCH_SIDE = 72
_PATCHES_A_TOPIC = 10


def overlay(image: Bytes, labels: Bytes, side: int) -> tuple[Bytes, Bytes]:
    """The image, at most `side` pixels long with even sides, and the same tinted by topic."""
    shrink = min(1, side / max(labels.shape))
    height, width = (max(2, int(each * shrink) & ~1) for each in labels.shape)
    small = resample(image, height, width)
    topics = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST)
    tint = PALETTE.take(np.asarray(topics, np.uint8), axis=0)
    grey = cv2.cvtColor(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return small, np.asarray(cv2.addWeighted(grey, 0.45, tint, 0.55, 0), np.uint8)


class Gallery:
    """Keeps a shard's overlays at some `places`, from 0 to 1, and each topic's best patches."""

    def __init__(self, frames: int, places: Sequence[float]) -> None:
        self._wanted = {int(place * frames) for place in places}
        self._seen = 0
        self._overlays: dict[str, Bytes] = {}
        self._patches: dict[int, list[tuple[float, Bytes]]] = defaultdict(list)

    def add(self, name: str, image: Bytes, labels: Bytes, scores: Floats) -> None:
        if self._seen in self._wanted:
            self._overlays[name] = np.hstack(overlay(image, labels, _OVERLAY_SIDE))
        self._seen += 1
        if not self._wanted:
            return
        side = max(1, min(labels.shape) // 3)
        window = max(1, min(scores.shape[:2]) // 3)
        for topic in np.unique(scores.argmax(axis=2)).tolist():
            purity = cv2.blur(scores[..., topic], (window, window), borderType=cv2.BORDER_CONSTANT)
            _, merit, _, (column, row) = cv2.minMaxLoc(purity)
            centre = np.array([row + 0.5, column + 0.5]) * labels.shape / purity.shape
            top, left = (centre - side / 2).clip(0, np.subtract(labels.shape, side)).astype(int)
            patch = resample(image[top : top + side, left : left + side], _PATCH_SIDE, _PATCH_SIDE)
            self._patches[topic] = _best([*self._patches[topic], (merit, patch)], len(self._wanted))

    def note(self) -> dict[str, Any]:
        merits = {str(topic): [m for m, _ in best] for topic, best in self._patches.items()}
        return {"overlays": list(self._overlays), "merits": merits}

    def arrays(self) -> dict[str, Array]:
        overlays = {f"overlay/{n}": each for n, each in enumerate(self._overlays.values())}
        patches = {
            f"patches/{k}": np.array([p for _, p in best]) for k, best in self._patches.items()
        }
        return overlays | patches


def report(illustrated: Sequence[Step], facts: dict[str, Any], context: Context) -> Bundle:
    """The step that writes report.html from the galleries of some labelled shards."""
    overlays = []
    patches: dict[int, list[tuple[float, Bytes]]] = defaultdict(list)
    for done, step in enumerate(illustrated):
        context.advance(done / len(illustrated))
        with context.load(step) as shard:
            for index, name in enumerate(shard.note["overlays"]):
                overlays.append((name, picture(shard.arrays[f"overlay/{index}"])))
            for topic, merits in shard.note["merits"].items():
                patches[int(topic)] += zip(merits, shard.arrays[f"patches/{topic}"], strict=True)
    strips = {
        topic: picture(np.hstack([patch for _, patch in _best(found, _PATCHES_A_TOPIC)]))
        for topic, found in patches.items()
    }
    overlays.sort(key=lambda each: natural_order(each[0]))
    page = render("pictures.html", overlays=overlays, patches=strips, **facts)
    return Bundle(files={"report.html": page})


def _best(patches: Sequence[tuple[float, Bytes]], count: int) -> list[tuple[float, Bytes]]:
    """The purest patches, without those that show only a sliver of the topic."""
    ranked = sorted(patches, key=lambda each: -each[0])[: min(count, _PATCHES_A_TOPIC)]
    return [each for each in ranked if each[0] >= ranked[0][0] / 2]
