"""Bytes to text, for every reader. This module imports nothing heavy."""

import chardet

from mottle.errors import InputError

# A longer list makes short Western text, such as a header with "µm", pass for something else.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = ("cp1252", "cp1251", "gb18030", "cp932")


def decode_text(content: bytes, name: str) -> str:
    """The text of the file `name`, without its byte-order mark."""
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_UNICODE + _WINDOWS,
        no_match_encoding="utf-8",
    )
    try:
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not text in a known encoding; save it as UTF-8") from None
