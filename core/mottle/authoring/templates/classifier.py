"""A classifier for Mottle."""

import numpy as np

from mottle.plugin_api import Classifier, Field, Fitted, Floats, Integers


class Template(Classifier):
    """The class whose median is nearest."""

    api_version = 1

    order: float = Field(1.0, ge=1, le=8)
    """Of the norm that measures distance: 1 is Manhattan, 2 is Euclidean."""

    def fit(self, samples: Floats, classes: Integers, rank: int) -> Fitted:
        """Whatever `distances` needs, as arrays by name. They are saved in the model."""
        members = (samples[classes == each] for each in range(classes.max() + 1))
        return {"medians": np.stack([np.median(own, axis=0) for own in members])}

    def distances(self, fitted: Fitted, samples: Floats, rank: int) -> Floats:
        """From each sample (rows) to each class (columns)."""
        gaps = (samples - median for median in fitted["medians"])
        return np.column_stack([np.linalg.norm(gap, self.order, axis=1) for gap in gaps])
