"""Image operations that the hand-made extractors share."""

import cv2
import numpy as np

from mottle.plugin_api import Bytes, Floats, resample

_LAB_SCALE = np.array([[100 / 255, 0, 0, 0], [0, 1, 0, -128], [0, 0, 1, -128]], np.float32)


def fit_grid(image: Bytes, size: int, patch: int) -> Bytes:
    """Resample `image` to whole patches, with its longer side at most `size` pixels."""
    shrink = min(1.0, size / max(image.shape[:2]))
    return resample(image, *(max(1, round(n * shrink / patch)) * patch for n in image.shape[:2]))


def to_lab(image: Bytes) -> Floats:
    """CIE Lab, with L from 0 to 100."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32)
    return np.asarray(cv2.transform(lab, _LAB_SCALE), np.float32)


def patch_means(plane: Floats, patch: int) -> Floats:
    """Average over each patch of a (height, width) or (height, width, up to 4) array."""
    target = (plane.shape[1] // patch, plane.shape[0] // patch)
    return np.asarray(cv2.resize(plane, target, interpolation=cv2.INTER_AREA), np.float32)
