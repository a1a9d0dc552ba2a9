"""The default extractor: colour and texture."""

import cv2
import numpy as np

from mottle.plugin_api import Bytes, Field, Floats, PatchExtractor
from mottle.plugins.features.cues import PATCH, measure
from mottle.plugins.features.patches import fit_grid

_SQUARE = np.ones((3, 3), np.uint8)
_RANGE = 3.0  # patches


class Texture(PatchExtractor):
    """Colour and texture at four scales, smoothed up to outlines. Needs no download."""

    contextual = True

    size: int = Field(320, ge=16, le=4096)
    """Larger images are first shrunk to this longer side. A patch is 8 of those pixels."""

    def extract(self, image: Bytes) -> Floats:
        cues = measure(fit_grid(image, self.size, PATCH))
        grid = np.dstack(list(cues.values()))
        # An opening removes the ridge of energy along an outline, which is no texture.
        energy = cv2.morphologyEx(cues["energy"][..., :2].copy(), cv2.MORPH_OPEN, _SQUARE)
        look = np.dstack([cues["lightness"], 1.6 * cues["hue"], 1.4 * energy]).astype(np.float32)
        return _spread(grid, look, _RANGE)


def _spread(grid: Floats, look: Floats, sigma: float) -> Floats:
    """Average along rows and then columns, over patches that are near and `look` alike."""
    for _ in range(2):
        steps = np.arange(grid.shape[1], dtype=np.float32) / sigma
        norms = np.einsum("ijk,ijk->ij", look, look)
        exponent = 2 * look @ look.mT - norms[:, None] - norms[..., None]
        exponent -= (steps - steps[:, None]) ** 2
        weights = np.exp(np.maximum(exponent, -30))  # smaller floats are slow to multiply
        weights /= weights.sum(axis=2, keepdims=True)
        grid, look = (weights @ grid).swapaxes(0, 1), look.swapaxes(0, 1)
    return grid
