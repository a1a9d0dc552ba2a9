"""report.html for points: what each topic holds, and maps that stay light at any size."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mottle.arrays import Array, Bytes, Integers
from mottle.bundle import Bundle
from mottle.discovery.points import reading
from mottle.discovery.points.tissue import SCALES, Sample
from mottle.report.page import BLANK, render, topic_map
from mottle.steps import Context, Step

_MAPS = 24
_SAMPLES_LISTED = 100
_CATEGORIES_SHOWN = 5
_MAP_PIXELS = 560


def report(read: Step, fit: Step, labelled: Sequence[Step], context: Context) -> Bundle:
    with context.load(fit) as model:
        count, account = len(model.arrays["topics"]), model.note.get("account")
    with context.load(read) as points:
        names, categories = points.note["samples"], points.note["categories"]
        counts = np.zeros(count * len(categories), int)
        listed: list[dict[str, Any]] = []
        for index, step in enumerate(labelled):
            context.advance(index / len(labelled))
            samples = reading.samples(points, index)
            with context.load(step) as shard:
                topics = shard.arrays["topics"]
            words = np.concatenate([sample.words for sample in samples])
            counts += np.bincount(topics * len(categories) + words, minlength=len(counts))
            each = zip(samples, np.split(topics, np.cumsum(list(map(len, samples)))), strict=False)
            for sample, own in list(each)[: _SAMPLES_LISTED - len(listed)]:
                listed.append(
                    _describe(names[len(listed)], sample, own, count, len(listed) < _MAPS)
                )
    page = render(
        "points.html",
        summary=points.note["summary"],
        topics=_topics(counts.reshape(count, -1), categories),
        samples=listed,
        account=account,
    )
    return Bundle(files={"report.html": page})


def _topics(counts: Integers, categories: list[str]) -> list[dict[str, Any]]:
    """A category is typical of a topic as far as it adds to the topic's divergence from all."""
    overall = counts.sum(axis=0) / counts.sum()
    described = []
    for row in counts:
        present = np.flatnonzero(row)
        shares = row[present] / row.sum()
        lifts = shares / overall[present]
        order = np.argsort(-shares * np.log(lifts), kind="stable")[:_CATEGORIES_SHOWN]
        typical = [(categories[present[i]], shares[i], lifts[i]) for i in order if lifts[i] >= 1]
        described.append({"share": row.sum() / counts.sum(), "typical": typical})
    return described


def _describe(
    name: str, sample: Sample, topics: Integers, count: int, mapped: bool
) -> dict[str, Any]:
    shown, part = np.ones(len(sample), bool), []
    if sample.steps is not None:
        shown &= sample.steps == sample.steps.max()
        part.append("the last time step")
    if sample.positions.shape[1] == 3:
        depths = sample.positions[:, 2]
        shown &= np.abs(depths - np.quantile(depths[shown], 0.5, method="lower")) <= sample.radii[0]
        part.append("a slab at the median z")
    return {
        "name": name,
        "size": len(sample),
        "shares": (np.bincount(topics, minlength=count) / len(sample)).tolist(),
        "map": topic_map(_map(sample, shown, topics)) if mapped else None,
        "part": ", ".join(part),
    }


def _map(sample: Sample, shown: Array, topics: Integers) -> Bytes:
    """Dots as wide as a point's room allows, with y pointing down as in a picture."""
    places = sample.positions[shown, :2] - sample.positions[shown, :2].min(axis=0)
    zoom = _MAP_PIXELS / (places.max() or 1)
    radius = min(0.45 * sample.sites(SCALES[0]).pitch * zoom, 5)
    reach = int(radius + 0.8)
    columns, rows = (places * zoom).astype(int).T + reach
    canvas = np.full((rows.max() + reach + 1, columns.max() + reach + 1), BLANK, np.uint8)
    offsets = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    colours = topics[shown].astype(np.uint8)
    spots = rows * canvas.shape[1] + columns
    for down, across in sorted(offsets.tolist(), key=lambda offset: -math.hypot(*offset)):
        if math.hypot(down, across) <= radius + 0.8:
            canvas.put(spots + (down * canvas.shape[1] + across), colours)
    return canvas
