"""Plain LDA (Wang and Grimson, section 3)."""

import numpy as np

from mottle.plugin_api import Candidates, Prior, Sites


class WholeItem(Prior):
    """One document for the whole image or sample: plain LDA."""

    def assign(self, sites: Sites) -> Candidates:
        return Candidates(np.zeros((len(sites), 1), np.int32), np.ones((len(sites), 1)))
