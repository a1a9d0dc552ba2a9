"""The contract for feature extractors."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from mottle.arrays import Bytes, Floats
from mottle.contracts.plugin import Plugin
from mottle.errors import PluginError

_LARGEST = 65_000  # features are stored as float16


class PatchExtractor(Plugin):
    """Describes each patch of a picture."""

    costly: ClassVar[bool] = False
    """Extraction takes so long that the library should keep the features between runs."""
    contextual: ClassVar[bool] = False
    """Describe a patch also by the means of its documents and of its picture, and favour the
    features that vary least within a region. This lifts hand-made features and harms learned ones.
    """
    blur: ClassVar[float] = 0.0
    """How far, in patches, the features of a thing spill over its outline."""
    raw: ClassVar[bool] = False
    """Receive `.npy` inputs as they are stored, with any number of channels."""

    def fingerprint(self) -> str:
        """Tells apart whatever the features depend on besides the options, such as a file."""
        return ""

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
    if not -_LARGEST < grid.min() <= grid.max() < _LARGEST:
        raise PluginError(f"{plugin} must return finite features within ±{_LARGEST:,}")
    return grid.astype(np.float32, copy=False)
