"""Documents from plain text, JSON and tables, and counts from sparse matrices."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mottle import limits
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.encodings import decode_text
from mottle.readers.tables import as_text, expanded, find_column, is_table, read_table

TEXT_NAMES = ("text", "body", "content", "contents", "abstract", "document", "query", "message")
ID_NAMES = ("id", "doc_id", "document_id", "query_id", "qid", "docno")

_PACKED = r"(\.(gz|bz2|xz|zst))?$"
_JSON = re.compile(r"\.(jsonl|ndjson|json)" + _PACKED, re.IGNORECASE)
_MATRIX = re.compile(r"\.(npz|mtx)" + _PACKED, re.IGNORECASE)
_NOT_PLAIN = (b"%PDF-", b"PK\3\4", b"{\\rtf", b"\xd0\xcf\x11\xe0")
"""How PDF and office documents begin."""
_LINE = re.compile(r"(?!\Z)[^\r\n]*\r?\n?")
_DECODED_AT_ONCE = 2**24


class Document(NamedTuple):
    id: str | None
    """None if the file gives it no name."""
    text: str


class NoDocumentsError(InputError):
    """The file holds something else. In a folder, that is a reason to skip it."""


def read_documents(
    file: File, *, text_column: str | None = None, id_column: str | None = None, lines: bool = False
) -> Iterable[Document]:
    """The records of JSON, the rows of a table, or else the file itself, whole or by `lines`."""
    if _JSON.search(file.name):
        return _from_json(file, text_column, id_column)
    if is_table(file):
        return _from_table(file, text_column, id_column)
    text = _plain_text(file)
    if lines:
        return (Document(None, line[0]) for line in _LINE.finditer(text))
    return [Document(file.name, text)]


def is_matrix(file: File) -> bool:
    return bool(_MATRIX.search(file.name))


def read_matrix(file: File) -> Any:
    """A matrix as `scipy.sparse.save_npz` writes it, or in the Matrix Market format."""
    from scipy import io as formats
    from scipy import sparse

    stream = io.BytesIO(expanded(file))
    try:
        if zipfile.is_zipfile(stream):
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            _check_entries(size // 24)
            stream.seek(0)
            matrix = sparse.load_npz(stream)
        else:
            _check_entries(formats.mminfo(io.BytesIO(stream.getvalue()))[2])
            matrix = sparse.coo_array(formats.mmread(io.BytesIO(stream.getvalue())))
    except (ValueError, KeyError, TypeError, EOFError, OverflowError, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name} cannot be read as a sparse matrix: {error}") from error
    if matrix.ndim != 2 or max(matrix.shape) > limits.MAX_ITEMS:
        raise InputError(f"{file.name} must have rows and columns, at most {limits.MAX_ITEMS:,}")
    return matrix


def _check_entries(count: int) -> None:
    if count > limits.MAX_TOKENS:
        raise ValueError(f"it has more than {limits.MAX_TOKENS:,} entries")


def _plain_text(file: File) -> str:
    content = expanded(file)
    if not content.startswith(_NOT_PLAIN):
        with contextlib.suppress(InputError):
            text = decode_text(content, file.name).rstrip("\0")  # some programs pad with zeros
            if "\0" not in text[:1024]:
                return text
    raise NoDocumentsError(f"{file.name} is not JSON Lines, a table or text in a known encoding")


def _from_table(file: File, text_column: str | None, id_column: str | None) -> Iterator[Document]:
    table = read_table(file)
    names = list(table.columns)
    text, name = _columns(names, text_column, id_column, file.name)
    texts = as_text(table.iloc[:, names.index(text)])
    ids = None if name is None else as_text(table.iloc[:, names.index(name)]).to_pylist()
    for row, cell in enumerate(texts):
        if ids and not ids[row]:
            raise InputError(f"{file.name}: row {row + 1} has no {name!r}")
        yield Document(ids[row] if ids else None, cell.as_py())


def _from_json(file: File, text_column: str | None, id_column: str | None) -> Iterator[Document]:
    known: dict[tuple[str, ...], tuple[str, str | None]] = {}
    for place, record in _records(file):
        if isinstance(record, str):
            yield Document(None, record)
            continue
        if not isinstance(record, dict):
            raise InputError(f"{place} is neither an object nor a string")
        if (keys := tuple(record)) not in known:
            try:
                known[keys] = _columns(keys, text_column, id_column, place)
            except NoDocumentsError as error:
                raise InputError(str(error)) if known else error from None
        text, name = known[keys]
        if isinstance(record[text], dict | list):
            raise InputError(f"{place}: {text!r} is not text")
        if name is not None and not (isinstance(record[name], str) and record[name].strip()):
            raise InputError(f"{place} has no {name!r} that is text or a number")
        yield Document(None if name is None else record[name].strip(), str(record[text] or ""))


def _records(file: File) -> Iterator[tuple[str, Any]]:
    """Each value of JSON Lines or of a JSON array, with its place. Numbers stay as written."""
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
    )

    def parse(text: str, line: int) -> Any:
        try:
            return decoder.decode(text)
        except (json.JSONDecodeError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", "it is nested too deeply")
            raise InputError(f"{file.name}: line {line} is not valid JSON: {cause}") from None

    content = expanded(file)
    if re.match(rb"[\s\0\xef\xbb\xbf\xff\xfe]*(\[|\{[\s\0]*\n)", content):  # one value, laid out
        whole = parse(decode_text(content, file.name), 1)
        for number, record in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"{file.name}: record {number}", record
        return
    for number, line in enumerate(_lines(content, file.name), 1):
        if line and not line.isspace():
            yield f"{file.name}: line {number}", parse(line, number)


def _lines(content: bytes, name: str) -> Iterator[str]:
    """Decodes a part at a time, since one emoji makes a string take four bytes a character."""
    step = len(content) if b"\0" in content[:1024] else _DECODED_AT_ONCE  # UTF-16 is not cut
    start = 0
    while start < len(content):
        stop = content.find(b"\n", start + step) + 1 or len(content)
        text = decode_text(content[start:stop], name)
        yield from text.removesuffix("\n").split("\n" if "\n" in text else "\r")
        start = stop


def _columns(
    names: Sequence[str], text_column: str | None, id_column: str | None, place: str
) -> tuple[str, str | None]:
    """Which of `names` has the text, and which the ids."""
    listed = ", ".join(map(repr, names[:12]))
    name = (
        None
        if id_column == ""
        else find_column(names, [id_column] if id_column else ID_NAMES, place)
    )
    text = find_column(names, [text_column] if text_column else TEXT_NAMES, place)
    if text is None:
        raise NoDocumentsError(
            f"{place} has no {text_column or 'text'!r}; name one of {listed} with --text-column"
        )
    if id_column and name is None:
        raise InputError(f"{place} has no {id_column!r}, only {listed}")
    return text, name
