"""The 17 filters of Winn, Criminisi and Minka (2005), which Wang and Grimson use."""

from collections.abc import Iterator

import cv2
import numpy as np

from mottle.plugin_api import Bytes, Field, Floats, PatchExtractor
from mottle.plugins.features.patches import fit_grid, patch_means, to_lab


class FilterBank(PatchExtractor):
    """The paper's 17 filter responses on CIE Lab."""

    contextual = True

    patch: int = Field(6, ge=1, le=64)
    """Side of a patch, in pixels."""

    size: int = Field(480, ge=16, le=8192)
    """Larger images are first shrunk to this longer side, in pixels."""

    pool: bool = True
    """Average magnitudes over the patch. Otherwise take the responses at its centre."""

    def extract(self, image: Bytes) -> Floats:
        lab = to_lab(fit_grid(image, self.size, self.patch))
        colours = [np.asarray(cv2.GaussianBlur(lab, (0, 0), s), np.float32) for s in (1, 2, 4)]
        edges = _edge_responses(np.ascontiguousarray(lab[..., 0]))
        if not self.pool:
            centre = slice(self.patch // 2, None, self.patch)
            return np.dstack([response[centre, centre] for response in (*colours, *edges)])
        # Colour spans tens of units and edges a few, with a long tail: bring both to one scale.
        colour = [patch_means(response, self.patch) / (40, 16, 16) for response in colours]
        energy = [np.log1p(patch_means(np.abs(response), self.patch)) for response in edges]
        return np.dstack([*colour, *energy]).astype(np.float32)


def _edge_responses(lightness: Floats) -> Iterator[Floats]:
    """Four Laplacians and four first derivatives of Gaussians, normalised for scale."""
    for sigma in (1, 2, 4, 8):
        smooth = cv2.GaussianBlur(lightness, (0, 0), sigma)
        yield np.asarray(cv2.Laplacian(smooth, cv2.CV_32F, scale=sigma**2))
        if sigma in {2, 4}:
            for dx, dy in ((1, 0), (0, 1)):
                yield np.asarray(cv2.Sobel(smooth, cv2.CV_32F, dx, dy, ksize=1, scale=sigma / 2))
