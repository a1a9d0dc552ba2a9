"""Turn grids of features into visual words."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.errors import InputError
from mottle.kmeans import kmeans, nearest
from mottle.steps import Context

_PATCHES_A_WORD = 60
_PRINCIPAL_AXES = 80
_SLOW_AXES = 40
_NEIGHBOUR = 6  # patches away, for the variation within a region
_SHRINKAGE = 1.5
_LIFT = 0.15
_SCENE_WEIGHT = 0.9
_FEW_SCENES = 40  # with this many, the scene has half its weight

Manner = Literal["plain", "principal", "contextual"]
"""Compare features as they come; by their principal axes; or by slow axes, with their context.

But for the first, only the direction of a projected patch counts.
"""


@dataclass(frozen=True)
class Codebook:
    projection: Floats
    """(F, D): features are compared after this map."""
    offset: Floats
    """(D,): added after the projection."""
    manner: Manner
    scene: float
    """The weight at which the mean of a picture's patches is appended to each of them."""
    centres: Floats
    """(W, D), or (W, 2D) with a scene."""

    def __post_init__(self) -> None:
        if self.manner not in get_args(Manner):
            raise ValueError(f"unknown manner {self.manner!r}")
        (depth,) = self.offset.shape
        expected = (depth,), (depth * (2 if self.scene else 1),)
        if (self.projection.shape[1:], self.centres.shape[1:]) != expected:
            raise ValueError("the parts of the codebook do not match")

    def words(self, features: Floats) -> Integers:
        """The word of each patch of one picture's (rows, columns, F) features."""
        if features.shape[-1] != len(self.projection):
            raise InputError(f"expected {len(self.projection)} features, got {features.shape[-1]}")
        return nearest(self.points(features), self.centres).reshape(features.shape[:2])

    def points(self, features: Floats) -> Floats:
        """One picture's patches, in the space of the centres."""
        points: Floats = features.reshape(-1, len(self.projection)).astype(np.float32, copy=False)
        points = points @ self.projection + self.offset
        if self.scene:
            points = _unit(points)
            scene = np.broadcast_to(self.scene * points.mean(axis=0), points.shape)
            points = np.hstack([points, scene])
        return _unit(points) if self.manner != "plain" else points


def patches_needed(words: int) -> int:
    return min(_PATCHES_A_WORD * max(words, 200), 200_000)


def learn(
    pairs: Sequence[tuple[Floats, Floats]],
    words: int,
    manner: Manner,
    scenes: int,
    rng: np.random.Generator,
    context: Context,
) -> tuple[Codebook, Floats]:
    """Cluster what was drawn from `scenes` photos and clips; also returns each word's share."""
    drawn, beside = zip(*pairs, strict=True)
    if len(depths := {each.shape[1] for each in drawn}) > 1:
        raise InputError(f"the inputs differ in their number of features: {sorted(depths)}")
    patches = np.concatenate(drawn, dtype=np.float32)
    mean = patches.mean(axis=0, dtype=np.float64).astype(np.float32)
    scene = 0.0
    if manner == "plain":
        projection, offset = np.eye(len(mean), dtype=np.float32), -mean
    else:
        if manner == "principal":
            axes = _axes(patches - mean, np.eye(len(mean)), _PRINCIPAL_AXES)
        else:
            axes = _axes(patches - mean, _whitening(patches - np.concatenate(beside)), _SLOW_AXES)
            # Among many photos, the scene tells a car from a wall. Among few, it tells only
            # one photo from another.
            scene = _SCENE_WEIGHT / (1 + (_FEW_SCENES / scenes) ** 2)
        # One constant coordinate gives average patches a direction of their own.
        projection = np.pad(axes, ((0, 0), (0, 1)))
        offset = np.append(-mean @ axes, np.float32(_LIFT))
    no_words = np.empty((0, len(offset) * (2 if scene else 1)), np.float32)
    book = Codebook(projection, offset, manner, scene, no_words)
    points = np.concatenate([book.points(each) for each in drawn])
    centres = kmeans(points, words, rng, rounds=8, threads=context.threads, advance=context.advance)
    counts = np.bincount(nearest(points, centres, context.threads), minlength=len(centres))
    return replace(book, centres=centres), counts / len(points)


def draw(grid: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """Some patches, and for each another a few rows or columns away."""
    rows, columns = grid.shape[:2]
    # Seeded by content, so that neither a picture's name nor its shard changes the draw.
    rng = np.random.default_rng([seed, zlib.crc32(grid[rows // 2].tobytes())])
    y, x = np.divmod(rng.permutation(rows * columns)[:count], columns)
    moves = _NEIGHBOUR * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    down, across = moves[rng.integers(4, size=len(y))].T
    return grid[y, x], grid[(y + down).clip(0, rows - 1), (x + across).clip(0, columns - 1)]


def _whitening(changes: Floats) -> Floats:
    """(F, F): shrinks what changes within a region (slow features; Wiskott and Sejnowski 2002)."""
    sizes = np.einsum("ij,ij->i", changes, changes)
    within = changes[sizes <= np.median(sizes)]  # the larger changes cross an outline
    variances, directions = np.linalg.eigh((within.T @ within).astype(float))
    if not variances.any():
        return np.eye(len(variances))
    return np.asarray(directions / np.sqrt(variances + _SHRINKAGE * variances.mean()))


def _axes(centred: Floats, whitening: Floats, count: int) -> Floats:
    """(F, D) principal axes after `whitening`. Projected patches have a mean square length of 1."""
    total = (centred.T @ centred).astype(float) / len(centred)
    if np.trace(total) <= 1e-4:  # blank, but for rounding
        return np.zeros((len(total), 1), np.float32)
    variances, directions = np.linalg.eigh(whitening.T @ total @ whitening)
    axes = whitening @ directions[:, -count:] / np.sqrt(variances[-count:].sum())
    return np.asarray(axes, np.float32)


def _unit(points: Floats) -> Floats:
    return np.asarray(points / np.sqrt(np.einsum("ij,ij->i", points, points))[:, None])
