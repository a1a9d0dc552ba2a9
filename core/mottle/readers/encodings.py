"""Bytes to text, for every reader. This module imports nothing heavy."""

import codecs
import io
from collections.abc import Iterator

import chardet

from mottle.errors import InputError

# A longer list makes short Western text, such as a header with "µm", pass for something else.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = ("cp1252", "cp1251", "gb18030", "cp932")
_CHUNK = 2**20


def decode_text(content: bytes, name: str) -> str:
    """The text of the file `name`, without its byte-order mark."""
    return "".join(_pieces(content, name))


def as_utf8(content: bytes, name: str) -> bytes:
    """The same as UTF-8. As one string, a text with one emoji takes four bytes a character."""
    whole = io.BytesIO()
    whole.writelines(piece.encode() for piece in _pieces(content, name))
    return whole.getvalue()


def _pieces(content: bytes, name: str) -> Iterator[str]:
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_UNICODE + _WINDOWS,
        no_match_encoding="utf-8",
    )
    chunks = (content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK))
    try:
        yield from codecs.iterdecode(chunks, found["encoding"] or "utf-8")
    except UnicodeError:
        raise InputError(f"{name} is not text in a known encoding; save it as UTF-8") from None
