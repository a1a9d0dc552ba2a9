"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import lzma
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mottle import limits
from mottle.arrays import Floats
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.encodings import as_utf8
from mottle.readers.names import is_table as is_table

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
_WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_SEPARATORS = "\t;,|"
"""Of two that fit equally the earlier wins, since commas also occur in numbers."""
_NUMBER = r"^[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?$|^-inf$"
_FORMULA = r"[\t\r]|\s*[=+@-]"
_PLAIN = r'^([^\s=+@",;-][^",;\t\r\n]*|-\d+\.?\d*)$'
"""The usual cell, which needs neither quotes nor an apostrophe."""
GUARDED = f"^'({_FORMULA})"
"""The start of text that `to_csv` has put an apostrophe in front of."""
_MISSING = r"^(|-|na|n/a|#n/a|nan|null|none)$"


def read_table(file: File, *, header: bool = True) -> "DataFrame":
    """Read a table whose format is known by its content.

    Every cell of delimited text stays text, as written; `as_numbers` converts a column. Parquet
    keeps its types. Empty rows and a title above the header are dropped. Names lose the spaces
    around them, and an unnamed column is called "". Without `header`, names count from "0".
    """
    import pandas as pd

    content = expanded(file)
    try:
        if content[:4] == b"PAR1" and b"\0" in content[:1024]:
            table = _read_parquet(content, file)
        elif content.startswith(_WORKBOOKS):
            raise _not_a_table(file.name)
        else:
            content = as_utf8(content, file.name)
            table = _read_delimited(content, file.name, header)
    except (pa.ArrowException, OSError, csv.Error) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file.name} cannot be read as a table: {cause}") from error
    columns = {index: pd.arrays.ArrowExtensionArray(each) for index, each in enumerate(table)}
    return pd.DataFrame(columns, copy=False).set_axis(table.column_names, axis="columns")


def plain_name(name: object) -> str:
    """A column's name without case, spaces or punctuation: `Cell Type` equals `cell_type`."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def find_column(columns: Iterable[Any], names: Iterable[str], file: str) -> str | None:
    """The first of `names` among `columns` (or a frame's), exactly or as `plain_name`."""
    columns = list(columns)
    for name in names:
        found = [each for each in columns if each == name] or [
            each for each in columns if plain_name(each) == plain_name(name)
        ]
        if len(found) > 1:
            raise InputError(f"{file} has {len(found)} columns named {name!r}; rename all but one")
        if found:
            return str(found[0])
    return None


def as_text(column: "Series[Any]") -> pa.Array:
    """A column as Arrow strings without the spaces around them; a missing value is ""."""
    return pc.utf8_trim_whitespace(_strings(_arrow(column)))


def as_numbers(column: "Series[Any]", file: str) -> Floats:
    """A column as float64, with NaN for missing values. A decimal comma is understood."""
    values = _arrow(column)
    try:
        return np.asarray(pc.cast(values, pa.float64(), safe=False))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        written = as_text(column)

    def refuse(rows: pa.Array, reason: str) -> InputError:
        row = pc.index(rows, True).as_py()
        value = written[row].as_py()[:40]
        return InputError(f"{file}: {value!r} in row {row + 1} of column {column.name!r} {reason}")

    text = pc.if_else(_matches(written, f"(?i){_MISSING}"), "nan", written)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    valid = _matches(text, f"(?i){_NUMBER}|^nan$|^[+-]?inf(inity)?$")
    if not pc.all(valid, min_count=0).as_py():
        raise refuse(pc.invert(valid), "is not a number")
    commas = pc.match_substring(text, ",")
    grouped = _matches(text, r"^[+-]?[1-9]\d{0,2},\d{3}$")
    if pc.any(commas).as_py() and (commas == grouped or pc.any(_matches(text, r"\.")).as_py()):
        raise refuse(commas, "may have a decimal or a thousands comma; write it without a comma")
    return np.asarray(pc.cast(pc.replace_substring(text, ",", "."), pa.float64()))


def with_decimal_points(column: "Series[Any]") -> "Series[Any]":
    """A column that `as_numbers` accepts, written so that any other reader does too."""
    import pandas as pd

    if not pd.api.types.is_string_dtype(column):
        return column
    return column.str.strip().str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")


def to_csv(table: "DataFrame | dict[str, Any]", *, header: bool = True) -> bytes:
    """UTF-8 CSV of a data frame, or of columns by name.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers, and
    text that spells one, stay as they are.
    """
    names, columns = zip(*table.items(), strict=True)
    first = _lines([pa.array([str(name)]) for name in names]) if header else b""
    return first + _lines([_arrow(column) for column in columns])


def unguarded(text: pa.Array) -> pa.Array:
    """Text as it was before `to_csv` put an apostrophe in front of it."""
    return pc.replace_substring_regex(text, GUARDED, r"\1")


def _lines(columns: Sequence[pa.Array]) -> bytes:
    if not len(columns[0]):
        return b""
    fields = [_field(column, alone=len(columns) == 1) for column in columns]
    lines = pc.binary_join_element_wise(*fields, _text(","))
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return bytes(pc.binary_join(whole, _text("\n"))[0].as_buffer()) + b"\n"


def _field(column: pa.Array, *, alone: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type) and not column.null_count:
        return _field(column.dictionary, alone=alone).take(column.indices)
    text = _strings(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    distinct = text.dictionary_encode()
    if not alone and pc.all(_matches(distinct.dictionary, _PLAIN)).as_py():
        return text
    text = distinct.dictionary
    formula = pc.and_not(_matches(text, f"^({_FORMULA})"), _matches(text, _NUMBER))
    text = pc.if_else(formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    # Some spreadsheets also split at semicolons and tabs.
    special = _matches(text, r'[",;\t\r\n]' + ("|^$" if alone else ""))
    escaped = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise(_text(""), escaped, _text(""), _text('"'))
    return pc.if_else(special, quoted, text).take(distinct.indices)


def _arrow(column: Any) -> pa.Array:
    values = pa.array(column, from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _strings(values: pa.Array) -> pa.Array:
    try:
        text = pc.cast(values, pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records and raw bytes
        cells = [None if cell is None else str(cell) for cell in values.to_pylist()]
        text = pa.array(cells, pa.large_string())
    return text.fill_null("")


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def expanded(file: File) -> bytes:
    """The file's bytes, decompressed if they are gzip, bzip2, xz or Zstandard."""
    _check_size(file.size, file)
    content = file.read()
    if content.startswith(b"\xfd7zXZ"):
        stream = lzma.LZMAFile(io.BytesIO(content))  # noqa: SIM115  (closed below)
    elif codec := next((name for magic, name in _CODECS.items() if re.match(magic, content)), None):
        stream = pa.CompressedInputStream(pa.BufferReader(content), codec)
    else:
        return content
    whole = io.BytesIO()
    try:
        with stream:
            while chunk := stream.read(2**22):
                whole.write(chunk)
                _check_size(whole.tell(), file)
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"{file.name} is damaged or cut off: {error}") from error
    return whole.getvalue()


def _check_size(size: int, file: File) -> None:
    if size > limits.MAX_TABLE_BYTES:
        raise InputError(f"{file.name} holds more than {limits.MAX_TABLE_BYTES:,} bytes; split it")
    if size > (most := limits.expansion(file.size)):
        raise InputError(f"{file.name} expands to more than {most:,} bytes; save it uncompressed")


def _read_parquet(content: bytes, file: File) -> pa.Table:
    """Repeated text stays coded until it has been measured, as a few bytes can stand for many."""
    from pyarrow.parquet import ParquetFile

    plain = ParquetFile(pa.BufferReader(content))
    schema, layout = plain.schema_arrow, plain.metadata
    groups = map(layout.row_group, range(layout.num_row_groups))
    _check_size(sum(group.total_byte_size for group in groups), file)
    texts = [each.name for each in schema if each.type in {pa.string(), pa.large_string()}]
    coded = ParquetFile(pa.BufferReader(content), read_dictionary=texts)
    batches, size = [], 0
    for batch in coded.iter_batches():
        _check_size(size := size + sum(map(_decoded_size, batch.columns)), file)
        batches.append(batch.cast(schema))
    table = pa.Table.from_batches(batches, schema)
    names = [re.sub(r"^__index_level_\d+__$", "", each).strip() for each in table.column_names]
    return table.rename_columns(names)


def _decoded_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pc.binary_length(_strings(column.dictionary)).take(column.indices)
    return int(column.indices.nbytes + pc.sum(lengths, min_count=0).as_py())


class _Layout(NamedTuple):
    agreement: float
    """The share of the first rows that have the usual number of fields."""
    separator: str
    names: list[str]
    skipped: int
    """Lines above the first row of data."""


def _not_a_table(name: str) -> InputError:
    return InputError(f"{name} is not a table; save it as CSV, TSV or Parquet")


def _read_delimited(content: bytes, name: str, header: bool) -> pa.Table:
    if b"\0" in content[:1024]:
        raise _not_a_table(name)
    lines = list(itertools.islice(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), 400))
    # Long runs of plain text say nothing about the layout, and may pass the csv module's limit.
    lines = [re.sub(r'([^\t;,|"]{300})[^\t;,|"\r\n]+', r"\1", line) for line in lines]
    layouts = filter(None, (_layout(lines, separator, header) for separator in _SEPARATORS))
    layout = max(layouts, key=lambda each: each.agreement, default=None)
    if layout is None:
        raise InputError(f"{name} is empty")
    keys = [str(index) for index in range(len(layout.names))]
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(layout.separator, "").strip(" \t\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = pa.csv.read_csv(
            pa.BufferReader(content if content.endswith(b"\n") else content + b"\n"),
            pa.csv.ReadOptions(
                use_threads=False, block_size=2**26, skip_rows=layout.skipped, column_names=keys
            ),
            pa.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"{name}: row {row.number} has {row.actual_columns} fields where the others have "
            f"{row.expected_columns}: {row.text[:80]!r}"
        ) from None
    if len(table) and table[-1][-1].as_py().endswith("\n") and content.rstrip()[-1:] != b'"':
        raise InputError(f"{name}: a quote that opens in row {len(table):,} is never closed")
    return _without_blanks(table.rename_columns(layout.names if header else keys), layout.names)


def _layout(lines: Sequence[str], separator: str, header: bool) -> _Layout | None:
    """Where the header is and what it says, if fields end at `separator`."""
    reader = csv.reader(lines, delimiter=separator)
    rows, starts, ends, line = [], [], [], 0
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append([cell.strip() for cell in row])
                starts.append(line)
                ends.append(reader.line_num)
            line = reader.line_num
    except csv.Error:  # one very long field: the rows before it will do
        pass
    if not rows:
        return None
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda each: (widths[each], each))
    if width == 1:
        # One column is the answer only if no separator divides most rows evenly.
        agreement = 0.4 if separator == "," else 0.3
        return _Layout(agreement, separator, rows[0], ends[0] if header else starts[0])
    full = [index for index, row in enumerate(rows) if len(row) == width]
    used = [column for column in range(1, width) if any(rows[index][column] for index in full)]

    def is_title(row: list[str]) -> bool:
        return 2 * (1 + sum(bool(row[column]) for column in used)) <= 1 + len(used)

    first = next((index for index in full if not is_title(rows[index])), full[0])
    names = rows[first]
    is_data = not names[-1] or any(re.match(_NUMBER, cell) for cell in names)
    if header and first and is_data and len(rows[first - 1]) == width - 1 > 1:
        # R gives row names no header, and some programs end each row of data with a separator.
        first -= 1
        names = ["", *rows[first]] if width - 1 in used else [*rows[first], ""]
    if not header:
        return _Layout(len(full) / len(rows), separator, [""] * width, starts[first])
    return _Layout(len(full) / len(rows), separator, names, ends[first])


def _without_blanks(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Drop the rows that hold nothing, and such columns if they have no name either."""
    filled = [pc.invert(pc.or_(pc.equal(each, ""), pc.utf8_is_space(each))) for each in table]
    rows = np.logical_or.reduce([np.asarray(each) for each in filled])
    table = table.select([i for i, name in enumerate(names) if name or pc.any(filled[i]).as_py()])
    return table if rows.all() else table.filter(rows)
