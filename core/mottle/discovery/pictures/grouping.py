"""Group words by appearance. Topics start from the groups, and a prior holds them there.

Co-occurrence alone merges an object with its background, the cow with its grass. So the words
form a graph, with an edge as heavy as they are frequent and alike, and the groups are the places
where a random walk lingers (diffusion maps; Coifman and Lafon 2006). Unlike k-means, this keeps
a large and varied thing whole, and gives spare topics to what is rare.
"""

import numpy as np

from mottle.arrays import Floats, Integers

_EDGE_WIDTH = 0.07  # cosine distance at which an edge falls to 1/e
_FADE = 0.2  # the walk lasts until its first mode beyond the K kept has this much left
_MODES = 60
_PRIOR_WIDTH = 0.06
_PRIOR_STRENGTH = 3.0  # pseudo-counts for each token
_MAX_NODES = 1000


class WordGraph:
    def __init__(self, centres: Floats, counts: Integers) -> None:
        """`centres` (W, D) are directions; `counts` (W,) are the tokens of each word."""
        self._directions, self._counts = _unit(centres.astype(float)), counts + 1e-3
        # A large codebook is stood in for by its most frequent words, to keep the graph small.
        nodes = self._directions[np.sort(np.argsort(-counts, kind="stable")[:_MAX_NODES])]
        self._closeness = self._directions @ nodes.T
        self._node = self._closeness.argmax(axis=1)
        self._mass = np.bincount(self._node, self._counts, len(nodes)) + 1e-9
        self._cosines = nodes @ nodes.T
        edges = np.outer(self._mass, self._mass) * np.exp((self._cosines - 1) / _EDGE_WIDTH)
        np.fill_diagonal(edges, 1e-6 * edges.diagonal())
        degree = np.sqrt(edges.sum(axis=1))
        rates, modes = np.linalg.eigh(edges / np.outer(degree, degree))
        self._rates, self._modes = rates[-2::-1].clip(1e-9, 1 - 1e-9), modes[:, -2::-1]

    def groups(self, count: int) -> Integers:
        """(W,): each word's group, below `count`."""
        return self._node_groups(count)[self._node]

    def prior(self, groups: Integers, count: int) -> Floats:
        """(K, W) pseudo-counts: each word's tokens, shared by the groups of the words like it."""
        node_groups = np.zeros(len(self._mass), int)
        node_groups[self._node] = groups
        votes = (
            np.exp((self._closeness - 1) / _PRIOR_WIDTH) * self._mass @ np.eye(count)[node_groups]
        )
        shares = votes / votes.sum(axis=1, keepdims=True)
        return np.asarray(_PRIOR_STRENGTH * shares.T * self._counts, np.float32, order="C")

    def silhouette(self, count: int) -> float:
        """How much closer a patch is to its own group than to the next, from -1 to 1."""
        groups = self._node_groups(count)
        members = np.eye(groups.max() + 1)[groups] * self._mass[:, None]
        members = members[:, members.any(axis=0)]
        if members.shape[1] < 2:
            return 0.0
        gaps = (1 - self._cosines) @ (members / members.sum(axis=0))
        own, other = gaps[members > 0], np.where(members > 0, np.inf, gaps).min(axis=1)
        return float(
            np.average((other - own) / np.maximum(own, other).clip(1e-9), weights=self._mass)
        )

    def _node_groups(self, count: int) -> Integers:
        if count >= len(self._mass):
            return np.arange(len(self._mass))
        steps = np.log(_FADE) / np.log(self._rates[count - 1])
        kept = slice(max(_MODES, 2 * count))
        places = _unit(self._modes[:, kept] * self._rates[kept] ** steps)
        groups = _average_linkage(places @ places.T, self._mass, count)
        for _ in range(10):  # k-means, to mend the early merges
            centres = _unit((np.eye(count)[groups].T * self._mass) @ places)
            groups = (places @ centres.T).argmax(axis=1)
        return groups


def _average_linkage(similarity: Floats, mass: Floats, count: int) -> Integers:
    """Merge the most similar clusters until `count` are left. SciPy's takes no weights."""
    mass, groups = mass.copy(), np.arange(len(mass))
    np.fill_diagonal(similarity, -np.inf)
    for _ in range(len(mass) - count):
        kept, merged = divmod(int(similarity.argmax()), len(mass))
        row = mass[kept] * similarity[kept] + mass[merged] * similarity[merged]
        mass[kept] += mass[merged]
        similarity[kept] = similarity[:, kept] = row / mass[kept]
        similarity[merged] = similarity[:, merged] = -np.inf
        groups[groups == merged] = kept
    return np.unique(groups, return_inverse=True)[1]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))
