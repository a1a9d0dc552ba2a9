"""Samples of points in a spatial order, each with its own measure of distance."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from mottle.arrays import Array, Floats, Integers
from mottle.contracts.priors import Sites

SCALES = (22, 33, 50, 75, 110, 170, 250, 380)
"""The spacings on offer, each as the number of points within one spacing of a typical point.

Real tissue has clumps at every size. Below the first scale they would pass for regions.
"""
_WINDOW = 3000
"""Points in one window: several documents across at any scale."""
_BATCH = 60_000
"""A batch takes samples until it has this many points."""
_SLAB = 250_000
"""The most points of one sample that are labelled at once, which bounds the memory."""
_MARGIN = 3
"""How many spacings a slab looks beyond its ends."""
_STEP_POINTS = 50
"""With fewer points at a typical time, the times are continuous and are cut into steps."""


@dataclass(frozen=True)
class Sample:
    """S points that share one frame of coordinates. Near points lie near each other in it."""

    rows: Integers
    """(S,): where each point stands in the input."""
    positions: Floats
    """(S, 2) or (S, 3)."""
    steps: Floats | None
    """(S,): time, in steps from 0."""
    words: Integers
    """(S,)."""
    radii: Floats
    """For each of `SCALES`, the distance within which a typical point has so many others."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice | Array) -> "Sample":
        steps = None if self.steps is None else self.steps[part]
        return replace(
            self,
            rows=self.rows[part],
            positions=self.positions[part],
            steps=steps,
            words=self.words[part],
        )

    def spacing(self, scale: float) -> float:
        return float(np.interp(scale, SCALES, self.radii))

    def sites(self, scale: float) -> Sites:
        ball = {2: np.pi, 3: 4 / 3 * np.pi}[dimensions := self.positions.shape[1]]
        pitch = self.radii[0] * (ball / min(SCALES[0], len(self))) ** (1 / dimensions)
        return Sites(self.positions, float(pitch), self.steps, spacing=self.spacing(scale))


def arrange(
    positions: Floats, times: Floats | None, words: Integers, samples: Integers
) -> Iterator[tuple[int, Sample]]:
    """Each sample with its number, less the points that lack a coordinate.

    The order of the input's rows makes no difference, but for `Sample.rows`.
    """
    axes = [*positions.T, *([] if times is None else [times])]
    placed = np.flatnonzero(np.logical_and.reduce([np.abs(axis) < 1e100 for axis in axes]))
    placed = placed[np.argsort(samples[placed], kind="stable")]
    for rows in np.split(placed, np.flatnonzero(np.diff(samples[placed])) + 1):
        if not len(rows):
            return
        rows = rows[np.lexsort([key[rows] for key in (words, *axes)])]
        points = positions[rows]
        if points.shape[1] == 3 and not np.ptp(points[:, 2]):
            points = points[:, :2]
        tree = cKDTree(points, leafsize=8, compact_nodes=False)
        rows, points, steps = rows[tree.indices], points[tree.indices], None
        if times is not None:
            steps = _steps(times[rows])
            tree = cKDTree(points[steps == np.bincount(steps.astype(int)).argmax()])
        yield int(samples[rows[0]]), Sample(rows, points, steps, words[rows], _radii(tree))


def windows(samples: Sequence[Sample], budget: int, rng: np.random.Generator) -> list[Sample]:
    """Compact parts, spread evenly over the samples, that hold about `budget` points in all."""
    total = sum(map(len, samples))
    if total <= budget:
        return list(samples)
    parts = [part for sample in samples for part in _halved(sample)]
    sizes = np.array([len(part) for part in parts])
    picks = np.arange(rng.random(), len(parts), total / budget).astype(int)
    return [parts[index] for index in (picks if len(picks) else [sizes.argmax()])]


def batches(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    """Runs of samples that have the same axes."""
    for _, run in itertools.groupby(samples, lambda s: (s.positions.shape[1], s.steps is None)):
        batch, size = [], 0
        for sample in run:
            batch.append(sample)
            if (size := size + len(sample)) >= _BATCH:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def slabs(sample: Sample, scale: float) -> Iterator[Sample]:
    """Cut a large sample across its longest axis. A point in a slab's margin has the row -1."""
    if len(sample) <= _SLAB:
        yield sample
        return
    along = sample.positions[:, np.ptp(sample.positions, axis=0).argmax()]
    shares = np.linspace(0, 1, math.ceil(len(sample) / _SLAB), endpoint=False)
    cuts = [*np.unique(np.quantile(along, shares, method="lower")), np.inf]
    margin = _MARGIN * sample.spacing(scale)
    for start, end in itertools.pairwise(cuts):
        near = (along >= start - margin) & (along <= end + margin)
        slab, inside = sample[near], (along[near] >= start) & (along[near] < end)
        yield replace(slab, rows=np.where(inside, slab.rows, -1))


def _halved(sample: Sample) -> Iterator[Sample]:
    """The order is that of a k-d tree, so each half of it fills a box."""
    count = 2 ** max(0, round(np.log2(len(sample) / _WINDOW)))
    bounds = np.arange(count + 1) * len(sample) // count
    return (sample[start:end] for start, end in itertools.pairwise(bounds))


def _steps(times: Floats) -> Floats:
    _, ranks, counts = np.unique(times, return_inverse=True, return_counts=True)
    if np.median(counts) >= _STEP_POINTS:
        return ranks.astype(float)
    count = max(1, round(len(times) ** (1 / 3) / 3))
    return np.floor((np.cumsum(counts) - counts)[ranks] * count / len(times))


def _radii(tree: "cKDTree[None]") -> Floats:
    probes = tree.data[tree.indices[:: 1 + tree.n // 200]]
    distances, _ = tree.query(probes, [min(scale + 1, tree.n) for scale in SCALES])
    radii: Floats = np.median(distances, axis=0)
    if radii[0] == 0:  # most points share their position with many others
        places = np.unique(tree.data, axis=0)
        gap = np.median(cKDTree(places).query(places[:200], [2])[0]) if len(places) > 1 else 1
        radii = np.maximum(radii, gap)
    return radii
