import numpy as np

from mottle.plugin_api import Candidates, Prior


class Stripes(Prior):
    """One document for every 16 rows of pixels."""

    def assign(self, sites):
        rows = sites.positions[:, 1:2]
        return Candidates((rows // 16).astype(int), np.ones_like(rows))
