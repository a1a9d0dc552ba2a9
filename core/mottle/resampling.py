"""Change an image's size."""

import numpy as np

from mottle.arrays import Bytes


def resample(image: Bytes, height: int, width: int) -> Bytes:
    """Bring `image` to the given size without aliasing."""
    import cv2  # slow to import, and only pictures need it

    # Averaging is quick only by whole factors, so halve first and interpolate the rest.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    steep = image.shape[0] > 1.4 * height or image.shape[1] > 1.4 * width
    method = cv2.INTER_AREA if steep else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.uint8)
