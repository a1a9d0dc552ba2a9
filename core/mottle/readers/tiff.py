"""The pages of a TIFF file, and their values at full depth."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from mottle import limits
from mottle.arrays import Bytes
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.pixels import to_rgb


class Place(NamedTuple):
    number: int
    offset: int
    """Where the page's description starts in the file."""
    shift: int = 0
    """How far the values lie beyond those that it describes."""


_known: WeakKeyDictionary[File, list[Place | None]] = WeakKeyDictionary()
"""Pages form a chain, which a stack of thousands should not walk anew for each."""

logging.getLogger("tifffile").addHandler(logging.NullHandler())


def pages(file: File) -> list[Place | None]:
    """Where each picture is, and None where the file breaks off.

    Thumbnails, masks and a pyramid's smaller levels do not count.
    """
    if file not in _known:
        with file.open() as stream, TiffFile(stream, name="image") as tiff:
            _known[file] = list(_places(tiff)) or [None]
    return _known[file]


def _places(tiff: TiffFile) -> Iterator[Place | None]:
    try:
        for index in range(len(tiff.pages)):
            page = tiff.pages.get(index, aspage=True)
            if isinstance(page, TiffPage) and not (page.is_reduced or page.is_mask):
                yield Place(index, page.offset)
        if len(tiff.pages) == 1 and tiff.imagej_metadata and tiff.pages.first.is_final:
            # ImageJ describes only the first page of a large stack.
            first = tiff.pages.first
            room = min(tiff.filehandle.size // first.nbytes + 1, limits.MAX_ITEMS)
            for index in range(1, min(tiff.imagej_metadata.get("images", 1), room)):
                yield Place(0, first.offset, index * first.nbytes)
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
            yield None
    except (ValueError, IndexError):
        yield None


@contextmanager
def open_page(file: File, number: int) -> Iterator[TiffPage]:
    places = pages(file)
    if not 0 <= number < len(places):
        raise InputError(f"there is no page {number + 1}")
    if (place := places[number]) is None:
        raise InputError(f"the file is truncated or damaged at page {number + 1}")
    with file.open() as stream, TiffFile(stream, name="image") as tiff:
        tiff.filehandle.seek(place.offset)
        page = TiffPage(tiff, index=place.number)
        page.dataoffsets = tuple(offset + place.shift for offset in page.dataoffsets)
        parts = zip(page.dataoffsets, page.databytecounts, strict=True)
        if any(offset + size > file.size for offset, size in parts):
            raise InputError(f"the file is truncated at page {number + 1}")
        yield page


def holds_plain_values(page: TiffPage) -> bool:
    """Whether the page is grey or RGB numbers, and not a palette, inks or packed bits."""
    plain = page.photometric in {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB}
    return plain and page.bitspersample != 1 and EXTRASAMPLE.ASSOCALPHA not in page.extrasamples


def read_values(page: TiffPage) -> Bytes:
    transparent = EXTRASAMPLE.UNASSALPHA in page.extrasamples
    channels = page.samplesperpixel - transparent
    if channels > 3 + (page.photometric == PHOTOMETRIC.RGB) or page.imagedepth > 1:
        planes = channels * page.imagedepth
        raise InputError(f"a page holds {planes} planes; save one, or three as RGB")
    tile = page.chunks[0] * page.chunks[1] if page.is_tiled else 0
    if page.nbytes > limits.MAX_ARRAY_BYTES or tile > limits.MAX_PIXELS:
        raise InputError(f"an image may hold at most {limits.MAX_ARRAY_BYTES:,} bytes of values")
    # The axes are separate planes, depth, height, width and interleaved samples.
    values = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    values = values[0] if len(values) == 1 else values[..., 0].transpose(1, 2, 0)
    if not transparent and channels != 1:
        values = values[..., [0, 1, 0]] if channels == 2 else values[..., :3]
    return to_rgb(values, page.tags.valueof("Orientation"))
