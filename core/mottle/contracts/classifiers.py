"""The contracts for classifiers, and for the extractors that describe whole samples."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mottle.arrays import Array, Floats, Integers
from mottle.contracts.plugin import Plugin
from mottle.errors import PluginError

Fitted = Mapping[str, Array]
"""What a classifier learned: arrays of numbers by name, which go into the model file."""


class SampleExtractor(Plugin):
    """Describes each whole image, or each vector, by one row of features."""

    @abstractmethod
    def extract(self, samples: Floats) -> Floats:
        """Turn (n, height, width, 1 or 3) images or (n, values) vectors into (n, features).

        Values are in the units of the input: 0 to 255 for image files. A row must depend on its
        own sample alone. Called from several threads.
        """


class Classifier(Plugin):
    """Tells how far a sample is from each class. The nearest class is its label."""

    def ranks(self, sizes: Integers, features: int) -> range:
        """The ranks worth trying for classes of these sizes; none if the method has no rank."""
        return range(0)

    @abstractmethod
    def fit(self, samples: Floats, classes: Integers, rank: int) -> Fitted:
        """Learn from (n, features) samples. Classes count from 0, and each has a sample."""

    @abstractmethod
    def distances(self, fitted: Fitted, samples: Floats, rank: int) -> Floats:
        """(n, classes) distances, none negative, at any rank up to the one that was fitted."""

    def distances_by_rank(
        self, fitted: Fitted, samples: Floats, ranks: Sequence[int]
    ) -> Iterator[Floats]:
        """Override this where the ranks can share work."""
        return (self.distances(fitted, samples, rank) for rank in ranks)


def checked_rows(rows: object, count: int, plugin: str, width: int | None = None) -> Floats:
    """A plugin's row for each of `count` samples, or an error that says what is wrong."""
    if not (
        isinstance(rows, np.ndarray)
        and rows.dtype.kind in "biuf"
        and rows.ndim == 2
        and rows.shape == (count, width or rows.shape[1] or 1)
    ):
        found = getattr(rows, "shape", type(rows).__name__)
        expected = f"({count}, {width or 'features'})"
        raise PluginError(f"{plugin} must return a {expected} array of numbers, got {found}")
    if not np.isfinite(rows).all():
        raise PluginError(f"{plugin} returned numbers that are not finite")
    return rows.astype(np.result_type(rows, np.float32), copy=False)
