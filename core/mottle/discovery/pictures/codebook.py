"""Turn grids of features into visual words."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.errors import InputError
from mottle.kmeans import kmeans, nearest
from mottle.steps import Context

_DIMENSIONS = 56
_PATCHES_A_WORD = 60
_NEIGHBOUR = 6  # patches away, for the variation within a neighbourhood
_SHRINKAGE = 3.0
_LIFT = 0.15


@dataclass(frozen=True)
class Codebook:
    projection: Floats
    """(F, D): features are compared after this map."""
    offset: Floats
    """(D,): added after the projection."""
    centres: Floats
    """(W, D)."""
    spherical: bool
    """Only the direction of a projected patch counts."""

    def __post_init__(self) -> None:
        arrays = self.projection, self.offset, self.centres
        if [each.ndim for each in arrays] != [2, 1, 2] or len({a.shape[-1] for a in arrays}) > 1:
            raise ValueError("the parts of the codebook do not match")

    def words(self, features: Floats) -> Integers:
        """The word of each patch of a (..., F) array, flattened."""
        if features.shape[-1] != len(self.projection):
            raise InputError(f"expected {len(self.projection)} features, got {features.shape[-1]}")
        points = _project(features, self.projection, self.offset, spherical=self.spherical)
        return nearest(points, self.centres)


def learn(
    grids: Iterable[Floats],
    frames: int,
    words: int,
    rng: np.random.Generator,
    context: Context,
    *,
    contextual: bool,
    plain: bool,
) -> Codebook:
    """Cluster a sample of the patches of `frames` grids; as they come if `plain`."""
    quota = -(-min(_PATCHES_A_WORD * max(words, 200), 200_000) // frames)
    drawn = [_draw(grid, quota, rng) for grid in grids]
    if len(depths := {patches.shape[1] for patches, _ in drawn}) > 1:
        raise InputError(f"the inputs differ in their number of features: {sorted(depths)}")
    patches, neighbours = (
        np.concatenate(part, dtype=np.float32) for part in zip(*drawn, strict=True)
    )
    mean = patches.mean(axis=0, dtype=np.float64).astype(np.float32)
    if plain:
        projection, offset = np.eye(len(mean), dtype=np.float32), -mean
    else:
        axes = _axes(patches - mean, patches - neighbours if contextual else None)
        # One constant coordinate gives average patches a direction of their own.
        projection, offset = (
            np.pad(axes, ((0, 0), (0, 1))),
            np.append(-mean @ axes, np.float32(_LIFT)),
        )
    points = _project(patches, projection, offset, spherical=not plain)
    centres = kmeans(points, words, rng, rounds=8, threads=context.threads, advance=context.advance)
    return Codebook(projection, offset, centres, spherical=not plain)


def _draw(grid: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Some patches, and for each another a few rows or columns away."""
    rows, columns = grid.shape[:2]
    y, x = np.divmod(rng.permutation(rows * columns)[:count], columns)
    down, across = (
        _NEIGHBOUR * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])[rng.integers(4, size=len(y))].T
    )
    return grid[y, x], grid[(y + down).clip(0, rows - 1), (x + across).clip(0, columns - 1)]


def _axes(centred: Floats, changes: Floats | None) -> Floats:
    """(F, D) principal axes; with `changes`, of the variance relative to that among neighbours.

    The latter is slow feature analysis (Wiskott and Sejnowski 2002). Projected patches have a
    mean square length of 1.
    """
    total = (centred.T @ centred).astype(float) / len(centred)
    if np.trace(total) <= 1e-8:
        return np.zeros((len(total), 1), np.float32)
    whitening = np.eye(len(total))
    if changes is not None and changes.any():
        variances, directions = np.linalg.eigh((changes.T @ changes).astype(float))
        whitening = directions / np.sqrt(variances + _SHRINKAGE * variances.mean())
    variances, directions = np.linalg.eigh(whitening.T @ total @ whitening)
    axes = whitening @ directions[:, -_DIMENSIONS:] / np.sqrt(variances[-_DIMENSIONS:].sum())
    return np.asarray(axes, np.float32)


def _project(features: Floats, projection: Floats, offset: Floats, *, spherical: bool) -> Floats:
    points: Floats = features.reshape(-1, len(projection)).astype(np.float32) @ projection + offset
    if spherical:
        points /= np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return points
