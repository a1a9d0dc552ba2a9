"""Measurements of colour and texture in each patch, scaled so that each family varies alike."""

import cv2
import numpy as np

from mottle.plugin_api import Array, Bytes, Floats
from mottle.plugins.features.patches import patch_means, to_lab

PATCH = 8
_LEVELS = 4  # of the image pyramid; at the last, a patch is one pixel

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_PATTERN_KINDS = np.where((np.roll(_BITS, 1, 1) != _BITS).sum(1) <= 2, _BITS.sum(1, np.intp), 9)
"""Uniform local binary patterns (Ojala et al. 2002): an arc's length, or 9 if there are several."""


def measure(image: Bytes) -> dict[str, Floats]:
    """(rows, columns, n) for each family of cues. The image's sides are multiples of `PATCH`."""
    lab = to_lab(image)
    colour = patch_means(lab, PATCH)
    chroma = np.hypot(colour[..., 1:2], colour[..., 2:])
    levels = []
    for level in range(_LEVELS):
        levels.append(_measure_level(lab, PATCH >> level))
        lab = np.asarray(cv2.pyrDown(lab), np.float32)
    return {
        "lightness": colour[..., :1] / 24,
        "hue": colour[..., 1:] / np.sqrt(chroma + 4) / 2.4,
        **{name: np.dstack([each[name] for each in levels if name in each]) for name in levels[0]},
    }


def _measure_level(lab: Floats, patch: int) -> dict[str, Floats]:
    lightness, a, b = cv2.split(lab)
    dx: Array = cv2.Sobel(lightness, -1, 1, 0, scale=1 / 8)
    dy: Array = cv2.Sobel(lightness, -1, 0, 1, scale=1 / 8)
    curve: Array = cv2.Laplacian(lightness, -1, scale=1 / 4)
    slope = np.sqrt(dx * dx + dy * dy) + 1e-4
    gain = 1 / (_blur(slope, 3) + 0.7)  # evens out the contrast
    edge = slope * gain
    # Twice and four times the gradient's angle: lines, and crosses of lines.
    cos2, sin2 = (dx * dx - dy * dy) / slope**2, 2 * dx * dy / slope**2
    harmonics = cos2, sin2, cos2 * cos2 - sin2 * sin2, 2 * cos2 * sin2
    direction = _pool(patch, *(edge * each for each in harmonics))
    coherence = np.hypot(*(_blur(slope**2 * each, 1.5) for each in (cos2, sin2)))
    coherence /= _blur(slope**2, 1.5) + 0.3
    spots = np.maximum(curve, 0) * gain, np.maximum(-curve, 0) * gain
    cues = {
        "direction": direction / 0.6,
        "order": np.sqrt(direction[..., ::2] ** 2 + direction[..., 1::2] ** 2) / 0.39,
        "energy": _pool(patch, np.log1p(2 * slope), np.log1p(4 * np.abs(curve))) / 1.35,
        "shape": _pool(patch, *spots, coherence, edge * edge / 3) / 0.38,
    }
    if patch > 1:
        speckle = (np.log1p(np.abs(plane - _blur(plane, 2))) for plane in (a, b))
        cues["speckle"] = _pool(patch, *speckle) / 0.95
    if patch > 2:
        cues["patterns"] = np.sqrt(_pattern_shares(lightness, patch)) / 0.45
    return cues


def _pattern_shares(lightness: Array, patch: int) -> Floats:
    height, width = lightness.shape
    padded, bar = np.pad(lightness, 1, mode="reflect"), lightness + 0.3
    code = np.zeros((height, width), np.uint8)
    for y, x in _RING:
        code += code
        code += padded[y : y + height, x : x + width] > bar
    rows, columns = height // patch, width // patch
    cell = np.add.outer(np.arange(height) // patch * columns * 10, np.arange(width) // patch * 10)
    counts = np.bincount((cell + _PATTERN_KINDS.take(code)).ravel(), minlength=rows * columns * 10)
    return counts.reshape(rows, columns, 10).astype(np.float32) / patch**2


def _pool(patch: int, *planes: Array) -> Floats:
    return patch_means(np.asarray(cv2.merge(planes), np.float32), patch)


def _blur(plane: Array, sigma: float) -> Array:
    side = 2 * round(2 * sigma) + 1
    return cv2.GaussianBlur(plane, (side, side), sigma)
