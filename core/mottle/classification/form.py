"""What one sample looks like. Training settles this, and the model holds new data to it."""

import math
from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from mottle import limits
from mottle.arrays import Array, Bytes
from mottle.classification.options import Layout
from mottle.options import Options

THUMBNAIL = 48
"""The longer side of a sample in the report, at most."""


class Form(Options):
    shape: tuple[PositiveInt, ...]
    """(height, width, 1 or 3) for an image, (values,) for a vector."""
    black: float = 0
    white: float = 255
    """The range of the training values, onto which image files are mapped."""
    layout: Layout = "rows"
    columns: tuple[str, ...] | None = None
    """The name of each value, if a table gave them."""
    label_column: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.shape) != 1 and self.shape[2:] not in {(1,), (3,)}:
            raise ValueError(f"a sample of shape {self.shape} is neither a vector nor an image")
        if self.size > limits.MAX_SAMPLE_VALUES:
            raise ValueError(f"a sample may hold at most {limits.MAX_SAMPLE_VALUES:,} values")
        return self

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def conform(self, image: Array) -> Array:
        """Bring a (height, width, 1 or 3) image to this shape, as float32."""
        image = resized(image, *self.shape[:2]).astype(np.float32)
        if image.shape[2] > self.shape[2]:
            # Luma, written so that equal channels give exactly their value.
            red, green, blue = np.split(image, 3, axis=2)
            image = green + 0.299 * (red - green) + 0.114 * (blue - green)
        return np.broadcast_to(image, self.shape)

    def thumbnails(self, images: Array) -> Bytes:
        shrink = min(1, THUMBNAIL / max(self.shape[:2]))
        height, width = (max(1, round(side * shrink)) for side in self.shape[:2])
        small = (
            np.stack([resized(each, height, width) for each in images]) if shrink < 1 else images
        )
        levels = (small - self.black) * (255 / (self.white - self.black or 1))
        return np.asarray(np.rint(levels).clip(0, 255), np.uint8)


def resized(image: Array, height: int, width: int) -> Array:
    if image.shape[:2] == (height, width):
        return image
    import cv2

    shrinks = height * width < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.atleast_3d(cv2.resize(image, (width, height), interpolation=method))
