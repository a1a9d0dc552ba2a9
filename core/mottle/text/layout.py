"""A flat map of a few hundred documents, by t-SNE (van der Maaten and Hinton 2008)."""

import numpy as np

from mottle.arrays import Floats

_NEIGHBOURS = 10
_ROUNDS = 150


def flatten(points: Floats) -> Floats:
    """(N, 2) positions from 0 to 1 for (N, R) unit vectors. Neighbours stay neighbours."""
    count = len(points)
    places = np.random.default_rng(0).normal(0, 1e-2, (count, 2)).astype(np.float32)
    if count < 3:
        return np.eye(count, 2)
    cosines = points @ points.T
    np.fill_diagonal(cosines, -np.inf)
    near = np.argsort(-cosines, axis=1)[:, : min(_NEIGHBOURS, count // 3)]
    ties = np.zeros_like(cosines)
    np.put_along_axis(ties, near, 0.5 / near.size, axis=1)
    ties += ties.T
    speed, ones = np.zeros_like(places), np.ones(count, np.float32)
    for done in range(_ROUNDS):
        norms = np.einsum("ij,ij->i", places, places)
        left, right = np.c_[places, norms + 1, ones], np.c_[-2 * places, ones, norms]
        kernel = np.reciprocal(left @ right.T)  # 1 / (1 + distance²)
        early = 4 if done < _ROUNDS // 3 else 1  # clusters form sooner if ties pull harder
        forces = kernel * (-1 / early / (kernel.sum() - count))
        forces += ties
        forces *= kernel
        pull = forces @ np.c_[places, ones]
        speed = 0.8 * speed + count * (pull[:, :2] - pull[:, 2:] * places)
        places += speed
    places -= places.min(axis=0)
    return np.asarray(places / np.maximum(places.max(axis=0), 1e-12))
