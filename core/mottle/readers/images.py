"""Read pictures as they are shown, whatever their format."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from mottle import limits
from mottle.arrays import Bytes
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers import npy
from mottle.readers.pixels import fill_rgb, strips, to_rgb, upright

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "BMP": rb"BM.{13}\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PPM": rb"P[1-6f]\s+[#\d]",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "NPY": re.escape(npy.MAGIC),
}
_LARGE_PIXELS = 40_000_000
_large = threading.Lock()
"""A decoder holds a second copy of its picture, so large ones take turns."""

# Pillow's own limit is lower than Mottle's, and can only be set for the whole process.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)


def image_format(file: File) -> str | None:
    """`JPEG`, `PNG`, `BMP`, `TIFF`, `PPM`, `GIF`, `WEBP` or `NPY`, by the file's first bytes."""
    with file.open() as stream:
        return _format(stream)


def is_image(file: File) -> bool:
    """Whether the file starts as a picture or a NumPy array does, whatever its name."""
    return image_format(file) is not None


def count_pages(file: File) -> int:
    """How many pictures to ask `read_image` for: more than one only for a multi-page TIFF.

    A damaged file has a page too, and reading it tells what is wrong.
    """
    try:
        with _decoding(file) as stream:
            if _format(stream) != "TIFF":
                return 1
            from mottle.readers import tiff

            return len(tiff.pages(file))
    except InputError:
        return 1


def read_image(file: File, page: int = 0) -> Bytes:
    """(height, width, 3) sRGB, turned as the file asks, with white behind what is transparent.

    The error's message is the reason alone, without the file's name.
    """
    with _decoding(file) as stream:
        kind = _format(stream)
        if kind is None:
            raise InputError("not an image in a known format" if file.size else "the file is empty")
        if kind == "TIFF":
            return _read_tiff(file, stream, page)
        if page:
            raise InputError(f"there is no page {page + 1}")
        if kind == "NPY":
            return to_rgb(npy.read_array(stream, file.size))
        deep_png = kind == "PNG" and stream.read(26)[24:] in {b"\x10\2", b"\x10\4", b"\x10\6"}
        stream.seek(0)
        image = Image.open(stream, formats=[kind])
        with _room_for(image.height, image.width):
            if not deep_png:
                return _read_with_pillow(image)
            from imagecodecs import png_decode  # Pillow drops the low byte of 16-bit colour

            return to_rgb(png_decode(file.read()), _orientation(image))


def _format(stream: IO[bytes]) -> str | None:
    start = stream.read(32)
    stream.seek(0)
    return next((kind for kind, sign in _SIGNATURES.items() if re.match(sign, start, re.S)), None)


@contextmanager
def _decoding(file: File) -> Iterator[IO[bytes]]:
    """Open the file. Decoders report damage by exceptions of every type."""
    try:
        with file.open() as stream:
            yield stream
    except (InputError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise InputError("the image's header is damaged") from None
    except Image.DecompressionBombError:
        raise _too_large() from None
    except Exception as error:
        raise InputError(f"the image cannot be read: {error}") from error


@contextmanager
def _room_for(height: int, width: int) -> Iterator[None]:
    if height * width > limits.MAX_PIXELS:
        raise _too_large()
    with _large if height * width > _LARGE_PIXELS else nullcontext():
        yield


def _too_large() -> InputError:
    return InputError(f"an image may have at most {limits.MAX_PIXELS:,} pixels")


def _read_tiff(file: File, stream: IO[bytes], number: int) -> Bytes:
    from mottle.readers import tiff

    with tiff.open_page(file, number) as page, _room_for(page.imagelength, page.imagewidth):
        if tiff.holds_plain_values(page):
            return tiff.read_values(page)
        image = Image.open(stream, formats=["TIFF"])
        image.seek(page.index)
        return _read_with_pillow(image)


def _read_with_pillow(image: Image.Image) -> Bytes:
    image.load()  # for a TIFF, this also turns the picture and clears its orientation
    if image.mode.startswith(("I", "F")):
        return to_rgb(np.asarray(image), _orientation(image))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    shown, stored = upright(image.height, image.width, _orientation(image))
    for rows in strips(image.height, image.width):
        whole = rows.stop - rows.start == image.height
        strip = image if whole else image.crop((0, rows.start, image.width, rows.stop))
        fill_rgb(stored[rows], np.asarray(strip if strip.mode == mode else strip.convert(mode)))
    return shown


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError:  # viewers show a picture with broken EXIF data as it is stored
        return None
