"""Arrays of numbers in NumPy, MATLAB, text or table files."""

import io
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from mottle import limits
from mottle.arrays import Array
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers import npy
from mottle.readers.encodings import decode_text

if TYPE_CHECKING:
    from pandas import DataFrame

LABEL_COLUMNS = ("label", "class", "target")
_ID_COLUMN = re.compile(r"|unnamed: 0|index|name|sample|file|(.*[\W_])?id", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|[+-]?inf|nan?", re.IGNORECASE)

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Matrix:
    values: Array
    """As the file has them. Only a table has any of the rest."""
    ids: list[str] | None = None
    columns: list[str] | None = None
    labels: list[str] | None = None
    label_column: str | None = None


def read_matrix(file: File, label_columns: Sequence[str] = LABEL_COLUMNS) -> Matrix:
    """Read the one matrix or stack of images that a file holds.

    A table's labels are set apart: the first of `label_columns` that it has.
    """
    content = read_contents(file, _pick_matrix)
    if isinstance(content, str):
        matrix = Matrix(_parse_numbers(content, file.name))
    elif isinstance(content, np.ndarray):
        matrix = Matrix(content)
    else:
        matrix = _from_table(content, file.name, label_columns)
    if matrix.values.dtype.kind not in "biuf":
        raise InputError(f"{file.name} holds values of type {matrix.values.dtype}, not numbers")
    if not matrix.values.size:
        raise InputError(f"{file.name} holds no numbers")
    if not (finite := np.isfinite(matrix.values)).all():
        place = [int(each) + 1 for each in np.unravel_index(finite.argmin(), finite.shape)]
        where = f"position {place}"
        if len(place) == 2:
            column = matrix.columns[place[1] - 1] if matrix.columns else place[1]
            where = f"row {place[0]}, column {column!r}"
        raise InputError(f"{file.name} has a missing, NaN or infinite value in {where}")
    return matrix


def holds_stack(file: File) -> bool:
    """Whether an array file's matrix has more than two axes. Reads headers only."""
    with _reading(file) as stream:
        if (stored := _stored(stream, file.size)) is None:
            return False
        return len(stored.shapes[_pick_matrix(stored.shapes)]) > 2


def read_contents(file: File, pick: Callable[[Shapes], str]) -> "Array | DataFrame | str":
    """The array that `pick` names in a NumPy or MATLAB file, a table, or text that is no table.

    The header of a delimited table is still its first row.
    """
    with _reading(file) as stream:
        if stored := _stored(stream, file.size):
            name = pick(stored.shapes)
            check_size(stored.shapes[name], file.name)
            return stored.read(name)
        parquet = stream.read(4) == b"PAR1"
    from mottle.readers.tables import is_table, read_table

    if not (parquet or is_table(file)) and file.size <= limits.MAX_TABLE_BYTES:
        text = decode_text(file.read(), file.name).strip()
        if "\0" in text[:1024]:
            raise InputError(f"{file.name} is not an image, a table, or a NumPy or MATLAB file")
        if not re.search("[\t,;]", text.rpartition("\n")[2]):
            return text
    return read_table(file, header=False)


def check_size(shape: tuple[int, ...], name: str) -> None:
    if 4 * math.prod(shape) > limits.MAX_ARRAY_BYTES:
        most, found = limits.MAX_ARRAY_BYTES // 4, " x ".join(f"{side:,}" for side in shape)
        raise InputError(f"{name}: at most {most:,} values are allowed, got {found}")


def has_names(table: "DataFrame") -> bool:
    """Whether the format itself names the columns, as Parquet does."""
    return list(table.columns) != [str(index) for index in range(table.shape[1])]


def first_row(table: "DataFrame") -> list[str]:
    return [str(cell).strip() for cell in table.iloc[0]]


def _pick_matrix(shapes: Shapes) -> str:
    names = [name for name, shape in shapes.items() if sum(side > 1 for side in shape) > 1]
    if len(names := names or list(shapes)) != 1:
        raise ValueError(f"it should hold one matrix, and has {', '.join(names) or 'none'}")
    return names[0]


@dataclass(frozen=True)
class _Stored:
    shapes: Shapes
    read: Callable[[str], Array]


@contextmanager
def _reading(file: File) -> Iterator[IO[bytes]]:
    """SciPy and zipfile report damage by exceptions of every type."""
    try:
        with file.open() as stream:
            yield stream
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{file.name} cannot be read: {error}") from error


def _stored(stream: IO[bytes], size: int) -> _Stored | None:
    start = stream.read(128)
    stream.seek(0)
    if start.startswith(npy.MAGIC):
        return _Stored({"": npy.read_shape(stream, size)}, lambda _: npy.read_array(stream, size))
    if start.startswith(b"PK\3\4"):
        return _npz(zipfile.ZipFile(stream))
    if start.startswith(b"MATLAB 7.3"):
        raise ValueError("it is in MATLAB's HDF5 format; save it with -v7")
    return _matlab(stream) if start.startswith(b"MATLAB 5") else None


def _npz(archive: zipfile.ZipFile) -> _Stored:
    entries = {each.filename[:-4]: each for each in archive.infolist() if ".npy" in each.filename}
    shapes = {name: npy.read_shape(archive.open(e), e.file_size) for name, e in entries.items()}

    def read(name: str) -> Array:
        if entries[name].file_size > 2 * limits.MAX_ARRAY_BYTES:
            raise ValueError(f"{name} expands to more than {2 * limits.MAX_ARRAY_BYTES:,} bytes")
        return npy.read_array(archive.open(entries[name]), entries[name].file_size)

    def read_sparse(_: str) -> Array:
        from scipy import sparse

        parts = (read("data"), read("indices"), read("indptr"))
        kind = {b"csr": sparse.csr_array, b"csc": sparse.csc_array}[read("format").item()]
        matrix = kind(parts, shape=tuple(read("shape")))
        matrix.check_format()
        return np.asarray(matrix.toarray())

    if entries.keys() >= {"format", "shape", "indptr"}:
        return _Stored({"": tuple(read("shape")[:2].tolist())}, read_sparse)
    return _Stored(shapes, read)


def _matlab(stream: Any) -> _Stored:
    from scipy.io import loadmat, whosmat

    def read(name: str) -> Array:
        value = loadmat(stream, variable_names=[name])[name]
        if isinstance(value, np.ndarray):
            return value
        value.check_format()
        return np.asarray(value.toarray())

    return _Stored({name: tuple(shape) for name, shape, _ in whosmat(stream)}, read)


def _parse_numbers(text: str, name: str) -> Array:
    try:
        return np.loadtxt(io.StringIO(text, None), ndmin=2) if text else np.empty(0)
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"{name} is not a matrix of numbers: {cause}") from None


def _from_table(table: "DataFrame", name: str, label_columns: Sequence[str]) -> Matrix:
    from mottle.readers.tables import as_numbers, as_text, find_column

    named = has_names(table)
    if not named and len(table) > 1 and _is_header(first_row(table), first_row(table[1:])):
        table, named = table[1:].set_axis(first_row(table), axis="columns"), True
    if not len(table):
        raise InputError(f"{name} holds no numbers")
    found = find_column(table, label_columns, name)
    labels = None if found is None else as_text(table[found]).to_pylist()
    columns = [column for title, column in table.items() if title != found]
    # Ids go first. Parquet has a frame's index last.
    columns.sort(key=lambda column: (column.name != "", str(column.name).casefold() != "id"))
    ids = None
    if len(columns) > 1:
        first = as_text(columns[0]).to_pylist()
        if _ID_COLUMN.fullmatch(str(columns[0].name)) or not any(map(NUMBER.fullmatch, first)):
            ids, columns = first, columns[1:]
    values = np.array([as_numbers(column, name) for column in columns]).T
    titles = [str(column.name) for column in columns] if named else None
    return Matrix(values, ids, titles, labels, found)


def _is_header(first: list[str], second: list[str]) -> bool:
    """Text above numbers is a header, and so is 0, 1, 2 and so on, which pandas writes."""
    titles = first[1:] if first[0] == "" else first
    if len(titles) > 2 and titles == [str(index) for index in range(len(titles))]:
        return True
    words = [bool(cell) and not NUMBER.fullmatch(cell) for cell in first]
    return any(word and NUMBER.fullmatch(below) for word, below in zip(words, second, strict=True))
