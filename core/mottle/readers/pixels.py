"""Bring pixel values of any depth, channels and orientation to upright 8-bit RGB.

The work goes strip by strip, so that a large picture is never copied whole.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mottle.arrays import Array, Bytes
from mottle.errors import InputError

_STRIP_PIXELS = 2**21
_WHITES = (1, 255, 1023, 4095, 16383, 65535)
"""The top of the scale for fractions, and for sensors of 8 to 16 bits."""

_AS_STORED: dict[object, Callable[[Bytes], Bytes]] = {
    2: lambda shown: shown[:, ::-1],
    3: lambda shown: shown[::-1, ::-1],
    4: lambda shown: shown[::-1],
    5: lambda shown: shown.swapaxes(0, 1),
    6: lambda shown: shown.swapaxes(0, 1)[::-1],
    7: lambda shown: shown.swapaxes(0, 1)[::-1, ::-1],
    8: lambda shown: shown.swapaxes(0, 1)[:, ::-1],
}
"""For each EXIF orientation, a view of the shown picture in the order of the file."""


def to_rgb(pixels: Array, orientation: object = None) -> Bytes:
    """(height, width, 3) from grey or RGB values, with or without alpha. Nothing is clipped."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise InputError(f"an array of shape {pixels.shape} is not an image")
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"values of type {pixels.dtype} are not an image")
    shown, stored = upright(pixels.shape[0], pixels.shape[1], orientation)
    to_bytes = np.asarray if pixels.dtype == np.uint8 else _scaler(pixels)
    for rows in strips(*pixels.shape[:2]):
        fill_rgb(stored[rows], to_bytes(pixels[rows]))
    return shown


def upright(height: int, width: int, orientation: object) -> tuple[Bytes, Bytes]:
    """An empty picture as it is shown, and a (height, width, 3) view of it as it is stored."""
    shape = (width, height, 3) if orientation in {5, 6, 7, 8} else (height, width, 3)
    shown = np.empty(shape, np.uint8)
    return shown, _AS_STORED.get(orientation, np.asarray)(shown)


def strips(height: int, width: int) -> Iterator[slice]:
    step = max(1, _STRIP_PIXELS // width)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def fill_rgb(target: Bytes, pixels: Bytes) -> None:
    """Copy pixels of one to four channels, laying those with alpha on white."""
    if pixels.shape[2] in {1, 3}:
        target[:] = pixels
    else:
        ink = (255 - pixels[..., :-1]) * pixels[..., -1:].astype(np.uint16)
        target[:] = 255 - (ink + 127) // 255


def _scaler(pixels: Array) -> Callable[[Array], Bytes]:
    """Colour and alpha each get the scale that their values call for."""
    colours = 3 if pixels.shape[2] >= 3 else 1
    black, white = np.zeros((2, pixels.shape[2]))
    for channels in (slice(colours), slice(colours, None)):
        if pixels[..., channels].size:
            black[channels], white[channels] = _scale(pixels[..., channels])

    def to_bytes(strip: Array) -> Bytes:
        values = (strip - black) * (255 / (white - black))
        return np.rint(np.nan_to_num(values, copy=False, posinf=255, neginf=0)).astype(np.uint8)

    return to_bytes


def _scale(pixels: Array) -> tuple[float, float]:
    """The values to show as black and as white.

    A file does not say how many of its bits the camera used. The smallest usual scale that holds
    the values keeps the pictures of one source comparable, unless it would leave them near black.
    """
    low, high, widened = 0.0, -np.inf, pixels.dtype.kind in "iu" and pixels.itemsize > 1
    for rows in strips(*pixels.shape[:2]):
        values = pixels[rows]
        if pixels.dtype.kind == "f":
            values = values[np.isfinite(values)]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
        widened = widened and high % 257 == 0 and not (values % 257).any()
    if high <= low:
        return low, low + max(1, -low)
    if low < 0:
        return low, high
    if widened and high <= 65535:  # 8-bit values spread over 16 bits, however dark
        return 0, 65535
    white = next((top for top in _WHITES if high <= top), high)
    return 0, white if 16 * high >= white else high
