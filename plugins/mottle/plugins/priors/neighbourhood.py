"""The default prior for tables of points."""

import numpy as np

from mottle.plugin_api import Field, Floats, Pairs
from mottle.plugins.priors.gaussian import Gaussian


class Neighbourhood(Gaussian):
    """As `gaussian`, and the same over time where a table of points has it."""

    steps: float = Field(1.0, gt=0)
    """Time between documents, and σ in time, in the table's time steps."""

    @property
    def duration(self) -> float:
        return self.steps

    def weight(self, pairs: Pairs) -> Floats:
        near = super().weight(pairs)
        if pairs.sites.times is None:
            return near
        return np.asarray(near * np.exp(-((pairs.lag / self.steps) ** 2)))
