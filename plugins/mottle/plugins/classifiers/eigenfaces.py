"""The nearest neighbour among the principal components of all classes together."""

import numpy as np

from mottle.plugin_api import Classifier, Fitted, Floats, InputError, Integers
from mottle.plugins.classifiers.geometry import by_class, euclidean, singular_vectors

_LARGEST_TRIED = 128


class Eigenfaces(Classifier):
    """The class of the nearest training sample, in the first principal components."""

    def ranks(self, sizes: Integers, features: int) -> range:
        return range(1, min(sizes.sum() - 1, features, _LARGEST_TRIED) + 1)

    def fit(self, samples: Floats, classes: Integers, rank: int) -> Fitted:
        if rank < 1:
            raise InputError(f"option rank: should be at least 1 for eigenfaces, got {rank}")
        mean = samples.mean(axis=0, dtype=float)
        centred = samples[np.concatenate(by_class(classes))] - mean
        basis = singular_vectors(centred, rank)
        ends = np.cumsum(np.bincount(classes))
        return {"mean": mean, "basis": basis, "known": centred @ basis.T, "ends": ends}

    def distances(self, fitted: Fitted, samples: Floats, rank: int) -> Floats:
        points = (samples - fitted["mean"]) @ fitted["basis"][:rank].T
        groups = np.split(fitted["known"][:, :rank], fitted["ends"][:-1])
        return np.column_stack([euclidean(points, known).min(axis=1) for known in groups])
