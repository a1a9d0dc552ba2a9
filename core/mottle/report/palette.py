"""One colour for each topic, the same in label images, overlays and charts."""

import colorsys

import numpy as np

_GOLDEN = (5**0.5 - 1) / 2
_TONES = ((0.75, 0.95), (0.90, 0.62), (0.40, 1.0))

PALETTE = np.array(
    [colorsys.hsv_to_rgb((0.58 + k * _GOLDEN) % 1, *_TONES[k // 5 % 3]) for k in range(256)]
)
PALETTE = np.rint(255 * PALETTE).astype(np.uint8)
"""(256, 3) sRGB. Hues advance by the golden angle, so that near numbers look far apart."""


def css_colour(topic: int) -> str:
    return "#" + bytes(PALETTE[topic % len(PALETTE)]).hex()
