"""Documents as points (Wang and Grimson, Fig. 4c)."""

import numpy as np

from mottle.plugin_api import Field, Floats, LocalPrior, Pairs


class Gaussian(LocalPrior):
    """Documents are points; the weight is exp(-distance² / σ²)."""

    sigma: float | None = Field(None, gt=0)
    """σ, in pixels or the table's unit. Default: the spacing."""

    def weight(self, pairs: Pairs) -> Floats:
        sigma = self.sigma / pairs.spacing if self.sigma else 1.0
        return np.exp(-((pairs.distance / sigma) ** 2))
