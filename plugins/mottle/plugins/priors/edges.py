"""Documents that stop at outlines."""

from dataclasses import replace

import numpy as np

from mottle.plugin_api import Candidates, Field, Floats, Sites, kmeans, strongest
from mottle.plugins.priors.gaussian import Gaussian

_SHADES_A_SITE = 3
_NEIGHBOURHOODS = 3  # along a picture's longer side


class Edges(Gaussian):
    """A document is one shade in one neighbourhood, so labels follow outlines."""

    evidence = 0.4

    candidates: int = Field(4, ge=1, le=64)
    """How many neighbourhoods a site keeps: the nearest."""

    shades: int = Field(32, ge=1, le=256)
    """How many colours and textures to tell apart in each picture."""

    def assign(self, sites: Sites) -> Candidates:
        if sites.appearance is None:
            return super().assign(sites)
        side = max(np.ptp(axis) for axis in sites.positions.T) + sites.pitch
        near = super().assign(replace(sites, spacing=side / _NEIGHBOURHOODS))
        alike = self._shades(sites.appearance)
        documents = near.documents[:, :, None] * self.shades + alike.documents[:, None]
        weights = near.weights[:, :, None] * alike.weights[:, None]
        used = np.zeros(documents.max() + 1, bool)
        used[documents] = True
        numbers = np.cumsum(used, dtype=np.int32) - 1
        shape = len(sites), -1
        return Candidates(numbers[documents].reshape(shape), weights.reshape(shape))

    def _shades(self, appearance: Floats) -> Candidates:
        """Tie each site to the closest entries of a palette made for this item."""
        sample = appearance[:: 1 + len(appearance) // 4000]
        palette = kmeans(sample, self.shades, np.random.default_rng(0), rounds=2)
        closeness = 2 * appearance @ palette.T - (palette**2).sum(axis=1)  # -distance² + constant
        entries = np.broadcast_to(np.arange(len(palette), dtype=np.int32), closeness.shape)
        shades, closeness = strongest(Candidates(entries, closeness), _SHADES_A_SITE)
        return Candidates(shades, np.exp(closeness - closeness.max(axis=1, keepdims=True)))
