"""Documents as tiles (Wang and Grimson, Fig. 4a)."""

import numpy as np

from mottle.plugin_api import Floats, LocalPrior, Pairs


class Tiles(LocalPrior):
    """Documents are squares that do not overlap."""

    reach = 0

    def weight(self, pairs: Pairs) -> Floats:
        return np.ones(pairs.index.shape, np.float32)
