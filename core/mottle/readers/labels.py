"""The true class of each sample, from a text, table, NumPy or MATLAB file."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mottle.arrays import Array
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.matrices import (
    LABEL_COLUMNS,
    NUMBER,
    Shapes,
    first_row,
    has_names,
    read_contents,
)

if TYPE_CHECKING:
    from pandas import DataFrame

_TITLES = {*LABEL_COLUMNS, "labels", "classes", "truth", "y"}


@dataclass(frozen=True)
class Labels:
    values: list[str]
    """As `class_names` spells them."""
    keys: list[str] | None = None
    """The id or file name beside each, if the file has such a column."""


def read_labels(file: File, counts: Collection[int], column: str | None = None) -> Labels:
    """Read a list of labels. `counts` are the lengths expected, which help to tell a header."""
    content, keys = read_contents(file, _pick_vector), None
    if isinstance(content, np.ndarray):
        return Labels(class_names(map(_spell, content.ravel())))
    if isinstance(content, str):
        lines = [line.strip() for line in content.splitlines() if line.strip()]
        words = content.split()
        values = words if len(lines) == 1 or all(map(NUMBER.fullmatch, words)) else lines
    elif len(content) == 1 and not has_names(content):
        values = first_row(content)
    else:
        values, keys = _from_table(content, file.name, column)
    if values and _is_title(values, keys, counts, column):
        values, keys = values[1:], keys and keys[1:]
    return Labels(class_names(values), keys)


def class_names(labels: Iterable[str]) -> list[str]:
    """One spelling for each class: `6` for 6.0 or 6.000e+00, while `007` stays. Missing is ""."""
    written = list(labels)
    names = {each: unicodedata.normalize("NFC", each.strip()) for each in set(written)}
    if all(NUMBER.fullmatch(name) for name in names.values() if name):
        known = {each: name for each, name in names.items() if re.search(r"\d", name)}
        numbers = {each: float(name.replace(",", ".")) for each, name in known.items()}
        if numbers and all(number.is_integer() for number in numbers.values()):
            names = {each: name if name.isdigit() else "" for each, name in names.items()}
            names |= {each: str(int(numbers[each])) for each in known if not names[each]}
    return [names[each] for each in written]


def _spell(value: Array) -> str:
    """MATLAB wraps each text of a cell array in an array of its own."""
    plain = np.asarray(value).ravel().tolist() or [""]
    return plain[0].decode(errors="replace") if isinstance(plain[0], bytes) else str(plain[0])


def _pick_vector(shapes: Shapes) -> str:
    vectors = [name for name, shape in shapes.items() if sum(side > 1 for side in shape) <= 1]
    names = [name for name in vectors if max(shapes[name], default=1) > 1] or vectors
    if len(names) != 1:
        found = ", ".join(f"{name} {shape}".strip() for name, shape in shapes.items())
        raise ValueError(f"it should hold one vector of labels, and has {found or 'none'}")
    return names[0]


def _from_table(
    table: "DataFrame", name: str, column: str | None
) -> tuple[list[str], list[str] | None]:
    """The labels and the keys, still with any header."""
    from mottle.readers.tables import as_text, find_column

    if not len(table):
        return [], None
    titled = table if has_names(table) else table.set_axis(first_row(table), axis="columns")
    found = find_column(titled, [column] if column else LABEL_COLUMNS, name)
    if found is None and (column or table.shape[1] > 2):
        wanted = column or "label"
        raise InputError(f"{name} has no column {wanted!r}; name the labels with label_column")
    at = table.shape[1] - 1 if found is None else list(titled.columns).index(found)
    values = as_text(table.iloc[:, at]).to_pylist()
    if table.shape[1] == 1:
        return values, None
    return values, as_text(table.iloc[:, 1 if at == 0 else 0]).to_pylist()


def _is_title(
    values: list[str], keys: list[str] | None, counts: Collection[int], column: str | None
) -> bool:
    """A number is never taken for a header, which would hide a wrong count of labels."""
    first, rest = values[0], values[1:]
    if keys and not keys[0]:
        return True
    if NUMBER.fullmatch(first) or first in rest:
        return False
    if first.casefold() in _TITLES or first == column:
        return True
    if rest and all(map(NUMBER.fullmatch, set(rest) - {""})):
        return True
    return len(values) not in counts and len(rest) in counts
