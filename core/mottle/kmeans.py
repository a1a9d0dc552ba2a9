"""k-means whose result does not depend on the number of threads."""

from collections.abc import Callable

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.parallel import thread_map

_CHUNK = 2048


def kmeans(
    points: Floats,
    count: int,
    rng: np.random.Generator,
    *,
    rounds: int = 12,
    threads: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> Floats:
    """(count, F) centres of (N, F) float32 `points`; fewer if there are too few distinct points."""
    centres = _spread(points, count, rng)
    for done in range(rounds):
        advance(done / rounds)
        cluster = nearest(points, centres, threads)
        sizes = np.bincount(cluster, minlength=len(centres))
        used = sizes > 0
        starts = (np.cumsum(sizes) - sizes)[used]
        sums = np.add.reduceat(points[np.argsort(cluster, kind="stable")], starts)
        centres[used] = sums / sizes[used, None]
    return centres


def nearest(points: Floats, centres: Floats, threads: int = 1) -> Integers:
    """The index of each point's closest centre."""
    half_norms = np.einsum("ij,ij->i", centres, centres) / 2

    def search(start: int) -> Integers:
        closeness = points[start : start + _CHUNK] @ centres.T
        closeness -= half_norms
        return np.asarray(closeness.argmax(axis=1), np.int32)

    return np.concatenate(thread_map(search, range(0, len(points), _CHUNK), threads))


def _spread(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """k-means++ seeding (Arthur and Vassilvitskii 2007) on a small sample, in growing batches."""
    pool = points[rng.permutation(len(points))[: max(8 * count, 2000)]]
    norms = np.einsum("ij,ij->i", pool, pool)
    marks = np.einsum("ij,j->i", pool, rng.random(pool.shape[1]))  # equal for equal points
    chosen = latest = np.zeros(1, int)
    gaps = np.full(len(pool), np.inf)
    while len(chosen) < count:
        squares = norms[latest, None] - 2 * pool[latest] @ pool.T
        gaps = np.minimum(gaps, norms + squares.min(axis=0))
        gaps[gaps <= 1e-5 * norms] = 0  # rounding noise of equal points
        if not gaps.any():
            break
        batch = min(count - len(chosen), max(1, len(chosen) - 8))
        drawn = gaps.cumsum().searchsorted(rng.random(batch) * gaps.sum())
        latest = drawn if batch == 1 else drawn[np.unique(marks[drawn], return_index=True)[1]]
        chosen = np.concatenate([chosen, latest])
    return pool[chosen]
