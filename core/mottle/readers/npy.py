"""NumPy's array format, read without trusting its header."""

import math
import tokenize
from typing import IO

import numpy as np
from numpy.lib import format as formats

from mottle.arrays import Array

MAGIC = b"\x93NUMPY"


def read_shape(stream: IO[bytes], size: int) -> tuple[int, ...]:
    """The shape in a stream of `size` bytes. Raises `ValueError` unless it is safe to load."""
    stream.seek(0)
    short = formats.read_magic(stream) == (1, 0)
    read_header = formats.read_array_header_1_0 if short else formats.read_array_header_2_0
    if not short and int.from_bytes(stream.read(4), "little") > 2**16:
        raise ValueError("an array's header is too long")
    stream.seek(formats.MAGIC_LEN)
    try:
        shape, _, dtype = read_header(stream)
    except (SyntaxError, TypeError, tokenize.TokenError):
        raise ValueError("an array's header is damaged") from None
    if dtype.hasobject:
        raise ValueError("an array holds Python objects, which are never loaded")
    if min(shape, default=0) < 0 or max(shape, default=0) >= 2**40 or not dtype.itemsize:
        raise ValueError(f"an array has the impossible shape {shape} or type {dtype}")
    if math.prod(shape) * dtype.itemsize > size - stream.tell():
        raise ValueError(f"an array of shape {shape} is truncated")
    return shape


def read_array(stream: IO[bytes], size: int) -> Array:
    """Read a stream of `size` bytes. Raises `ValueError` before allocating more than that."""
    read_shape(stream, size)
    stream.seek(0)
    array = formats.read_array(stream, allow_pickle=False)
    return np.asarray(array, array.dtype.newbyteorder("="))
