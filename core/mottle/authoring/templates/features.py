"""A feature extractor for Mottle."""

import numpy as np

from mottle.plugin_api import Bytes, Field, Floats, PatchExtractor, resample


class Template(PatchExtractor):
    """The mean and the spread of each colour in a patch."""

    api_version = 1

    patch: int = Field(8, ge=1, le=64)
    """Side of a patch, in pixels."""

    def extract(self, image: Bytes) -> Floats:
        """Turn (height, width, 3) pixels into a (rows, columns, features) grid."""
        rows, columns = (max(1, side // self.patch) for side in image.shape[:2])
        pixels = resample(image, rows * self.patch, columns * self.patch) / 255
        patches = pixels.reshape(rows, self.patch, columns, self.patch, 3)
        return np.dstack([patches.mean(axis=(1, 3)), patches.std(axis=(1, 3))])
