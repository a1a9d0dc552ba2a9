"""The contract for feature extractors."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from mottle.arrays import Bytes, Floats
from mottle.contracts.plugin import Plugin
from mottle.errors import PluginError


class PatchExtractor(Plugin):
    """Describes each patch of a picture."""

    costly: ClassVar[bool] = False
    """Extraction takes so long that the library should keep the features between runs."""

    @abstractmethod
    def extract(self, image: Bytes) -> Floats:
        """Turn (height, width, 3) sRGB into a (rows, columns, features) grid that covers it evenly.

        Patches that look alike must be close by Euclidean distance. Called from several threads.
        """


def checked_grid(grid: object, plugin: str) -> Floats:
    """An extractor's output as float32, or an error that says what is wrong with it."""
    if not isinstance(grid, np.ndarray) or grid.ndim != 3 or not grid.size:
        found = getattr(grid, "shape", type(grid).__name__)
        raise PluginError(f"{plugin} must return a (rows, columns, features) array, got {found}")
    if not np.isfinite(grid).all():
        raise PluginError(f"{plugin} returned features that are not finite")
    return grid.astype(np.float32, copy=False)
