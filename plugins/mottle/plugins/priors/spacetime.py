"""Documents with a time stamp (Wang and Grimson, section 4.2)."""

import numpy as np

from mottle.plugin_api import Field, Floats, Pairs
from mottle.plugins.priors.edges import Edges


class SpaceTime(Edges):
    """As `edges`, with documents that last several frames, so labels hold steady."""

    candidates: int = Field(6, ge=1, le=64)
    """How many neighbourhoods in space and time a site keeps: the nearest."""

    frames: float = Field(8.0, gt=0)
    """Time between documents, and σ in time, in labelled frames."""

    @property
    def duration(self) -> float:
        return self.frames

    def weight(self, pairs: Pairs) -> Floats:
        return np.asarray(super().weight(pairs) * np.exp(-((pairs.lag / self.frames) ** 2)))
