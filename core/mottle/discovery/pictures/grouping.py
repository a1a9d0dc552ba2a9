"""Group words by appearance. Topics start from the groups, and a prior holds them there.

Co-occurrence alone merges an object with its background, the cow with its grass. So the words
form a graph, with an edge as heavy as they are frequent and alike, and the groups are the places
where a random walk lingers (diffusion maps; Coifman and Lafon 2006). Unlike k-means, this keeps
a large and varied thing whole, and gives spare topics to what is rare.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mottle.arrays import Array, Floats, Integers

_MAX_NODES = 1000
_EDGE_WIDTH = 0.07  # cosine distance at which an edge falls to 1/e
_FADE = 0.2  # the walk lasts until its first mode beyond the K kept has this much left
_MODES = 60
_SMALL_FIRST = 0.3  # 0 is average linkage; 1, as in Ward's, favours groups of equal size
_RESOLUTION = 1.5
_COST_OF_A_GROUP = 0.001
_SEAM = 0.55  # a group that borders itself less than this, relative to the others, is a seam
_ATTEMPTS = 3
_PRIOR_WIDTH = 0.06
_PRIOR_STRENGTH = 3.0  # pseudo-counts for each token


class Grouping(NamedTuple):
    groups: Integers
    """(W,): each word's group."""
    prior: Floats
    """(K, W) pseudo-counts: each word's tokens, shared by the groups of the words like it."""
    scores: dict[int, float]
    """The modularity at each number of groups. K is the best."""


def group(
    centres: Floats,
    frequencies: Floats,
    neighbours: Integers,
    counts: range,
    advance: Callable[[float], None],
) -> Grouping:
    """Group the W words into the best of `counts` groups. `neighbours` (N, 2) lie side by side.

    The patches astride two regions look like neither, yet are no thing of their own. Where they
    form a group, a seam, their words are left out and the rest are grouped again.
    """
    mass = frequencies
    for attempt in range(_ATTEMPTS):
        graph = _Graph(centres, mass)
        tried: dict[int, Integers] = {}
        for count in counts:
            advance((attempt + len(tried) / len(counts)) / _ATTEMPTS)
            tried[count] = graph.cut(count)
        scores = {count: graph.modularity(cut) for count, cut in tried.items()}
        count = max(scores, key=scores.__getitem__)
        groups = tried[count][graph.node]
        mass, before = np.where(_seams(groups[neighbours], count)[groups], 0, mass), mass
        if not 0 < mass.sum() < before.sum():
            break
    prior = _PRIOR_STRENGTH * graph.shares(tried[count], count).T * frequencies
    return Grouping(groups, np.ascontiguousarray(prior, np.float32), scores)


def _seams(neighbours: Integers, count: int) -> Array:
    """(K,): whether each group is too thin, given the groups of (N, 2) adjacent patches."""
    inner = np.repeat(neighbours[:, 0] == neighbours[:, 1], 2)
    borders, own = (np.bincount(neighbours.ravel(), weights, count) for weights in (None, inner))
    return np.asarray(own * borders.sum() < _SEAM * own.sum() * borders)


class _Graph:
    def __init__(self, centres: Floats, mass: Floats) -> None:
        directions = _unit(centres.astype(float))
        # A large codebook is stood in for by its most frequent words, to keep the graph small.
        frequent = np.argsort(-mass, kind="stable")[: min(np.count_nonzero(mass), _MAX_NODES)]
        self._cosines = directions @ directions[frequent].T
        self.node: Integers = self._cosines.argmax(axis=1)
        """(W,): the node that stands for each word."""
        self._mass = np.bincount(self.node, mass / mass.sum(), len(frequent)) + 1e-12
        likeness = np.exp((self._cosines[frequent] - 1) / _EDGE_WIDTH)
        np.fill_diagonal(likeness, 1e-6)
        edges = np.outer(self._mass, self._mass) * likeness
        degrees = edges.sum(axis=1)
        self._flow = edges * (self._mass / degrees)[:, None]
        rates, modes = np.linalg.eigh(edges / np.sqrt(np.outer(degrees, degrees)))
        self._rates, self._modes = rates[-2::-1].clip(1e-9, 1 - 1e-9), modes[:, -2::-1]

    def cut(self, count: int) -> Integers:
        """Each node's group, below `count`."""
        if count >= len(self._mass):
            return np.arange(len(self._mass))
        steps = np.log(_FADE) / np.log(self._rates[count - 1])
        kept = slice(max(_MODES, 2 * count))
        places = _unit(self._modes[:, kept] * self._rates[kept] ** steps)
        groups = _linkage(1 - places @ places.T, self._mass, count)
        for _ in range(10):  # k-means, to mend the early merges
            centres = _unit((np.eye(count)[groups].T * self._mass) @ places)
            groups = (places @ centres.T).argmax(axis=1)
        return groups

    def modularity(self, groups: Integers) -> float:
        """How much more often than by chance a step of the walk stays in its group."""
        sizes = np.bincount(groups, self._mass)
        stays = self._flow[groups[:, None] == groups].sum()
        return float(stays - _RESOLUTION * sizes @ sizes - _COST_OF_A_GROUP * len(sizes))

    def shares(self, groups: Integers, count: int) -> Floats:
        """(W, K): how the nodes near each word are spread over the groups."""
        votes = np.exp((self._cosines - 1) / _PRIOR_WIDTH) * self._mass @ np.eye(count)[groups]
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _linkage(gaps: Floats, mass: Floats, count: int) -> Integers:
    """Merge the closest clusters until `count` are left. SciPy's linkage takes no weights."""
    mass, groups = mass.copy(), np.arange(len(mass))
    np.fill_diagonal(gaps, np.inf)
    costs = gaps * (1 / mass[:, None] + 1 / mass) ** -_SMALL_FIRST
    for _ in range(len(mass) - count):
        kept, merged = divmod(int(costs.argmin()), len(mass))
        row = mass[kept] * gaps[kept] + mass[merged] * gaps[merged]
        mass[kept] += mass[merged]
        gaps[kept] = gaps[:, kept] = row / mass[kept]
        costs[kept] = costs[:, kept] = gaps[kept] * (1 / mass[kept] + 1 / mass) ** -_SMALL_FIRST
        gaps[:, merged] = costs[merged] = costs[:, merged] = np.inf
        groups[groups == merged] = kept
    return np.unique(groups, return_inverse=True)[1]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))
