"""Documents as overlapping windows (Wang and Grimson, Fig. 4b)."""

import numpy as np

from mottle.plugin_api import Field, Floats, LocalPrior, Pairs


class Windows(LocalPrior):
    """Documents are overlapping squares; all that cover a site are equally likely."""

    width: float = Field(2.0, ge=1, le=3)
    """The side of a window, in spacings."""

    def weight(self, pairs: Pairs) -> Floats:
        axes = range(pairs.sites.positions.shape[1])
        inside = np.all([np.abs(pairs.offset(axis)) <= self.width / 2 for axis in axes], axis=0)
        return np.asarray(inside, np.float32)
