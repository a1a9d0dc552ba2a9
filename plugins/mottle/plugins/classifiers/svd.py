"""A basis of singular vectors for each class."""

from collections.abc import Iterator, Sequence

import numpy as np

from mottle.plugin_api import Classifier, Fitted, Floats, Integers
from mottle.plugins.classifiers.geometry import (
    by_class,
    euclidean,
    singular_vectors,
    squared_lengths,
)

_LARGEST_TRIED = 64


class SVDBases(Classifier):
    """The class whose first singular vectors leave the smallest residual.

    A basis holds x and -x alike, so it cannot part classes that lie on opposite sides of the
    origin, as centred data may. For those, rank 0 stands for the class's mean alone.
    """

    def ranks(self, sizes: Integers, features: int) -> range:
        return range(min(sizes.max(), features - 1, _LARGEST_TRIED) + 1)

    def fit(self, samples: Floats, classes: Integers, rank: int) -> Fitted:
        members, features = by_class(classes), samples.shape[1]
        rank = min(rank, features - 1)  # a full basis would fit every sample
        # A class with fewer samples than the rank keeps zeros in place of the vectors it lacks.
        bases = np.zeros((min(rank, max(map(len, members))), len(members), features))
        means = np.zeros((len(members), features))
        for index, rows in enumerate(members):
            own = samples[rows].astype(float)
            means[index] = own.mean(axis=0)
            if rank:
                basis = singular_vectors(own, rank)
                bases[: len(basis), index] = basis
        return {"bases": bases, "means": means}

    def distances(self, fitted: Fitted, samples: Floats, rank: int) -> Floats:
        return next(self.distances_by_rank(fitted, samples, [rank]))

    def distances_by_rank(
        self, fitted: Fitted, samples: Floats, ranks: Sequence[int]
    ) -> Iterator[Floats]:
        """min |z - U α|² = |z|² - |Uᵀz|² for an orthonormal basis U."""
        samples, bases = samples.astype(float), fitted["bases"][: max(ranks)]
        coordinates = samples @ bases.reshape(-1, bases.shape[2]).T
        energy = np.square(coordinates).reshape(samples.shape[0], *bases.shape[:2])
        total = squared_lengths(samples)[:, None]
        for rank in ranks:
            if rank and len(bases):
                yield np.sqrt(np.maximum(total - energy[:, :rank].sum(axis=1), 0))
            else:
                yield euclidean(samples, fitted["means"])
