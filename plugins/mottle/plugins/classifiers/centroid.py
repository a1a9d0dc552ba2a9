"""The nearest class mean."""

import numpy as np

from mottle.plugin_api import Classifier, Fitted, Floats, Integers
from mottle.plugins.classifiers.geometry import by_class, euclidean


class Centroid(Classifier):
    """The class whose mean is nearest."""

    def fit(self, samples: Floats, classes: Integers, rank: int) -> Fitted:
        means = [samples[rows].mean(axis=0, dtype=float) for rows in by_class(classes)]
        return {"means": np.array(means)}

    def distances(self, fitted: Fitted, samples: Floats, rank: int) -> Floats:
        return euclidean(samples.astype(float), fitted["means"])
