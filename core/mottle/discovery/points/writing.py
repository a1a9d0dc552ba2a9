"""labels.csv: the input's rows and columns, with each point's topic, confidence and mix."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.corpus import File
from mottle.readers.points import read_point_table
from mottle.readers.tables import plain_name, to_csv, with_decimal_points
from mottle.steps import Context, Step

if TYPE_CHECKING:
    from pandas import DataFrame
    from pandas.arrays import ArrowExtensionArray

_PARTS = 10_000
"""A share of the mix is kept as a whole number of these."""
_CHUNK_CELLS = 1_000_000
_ADDED = re.compile(r"topic|confidence|mix\d+")


def packed(rows: Integers, mix: Floats) -> Bundle:
    """The output of a label step."""
    scaled = mix * _PARTS
    parts = np.rint(scaled, out=scaled).astype(np.uint16)
    return Bundle(arrays={"rows": rows, "topics": parts.argmax(axis=1), "parts": parts})


def write(files: Sequence[File], read: Step, labelled: Sequence[Step], context: Context) -> Bundle:
    with context.load(read) as points:
        used, total = points.note["files"], points.note["rows"]
    for index, step in enumerate(labelled):
        with context.load(step) as shard:
            found = shard.arrays["parts"]
            if index == 0:
                parts = np.zeros((total, found.shape[1]), np.uint16)
            parts[shard.arrays["rows"]] = found
    table = _input_table([file for file in files if file.name in used], used)
    text = io.BytesIO()  # unlike a join, this never holds the text twice
    text.writelines(_chunks(table, parts, context))
    return Bundle(files={"labels.csv": text.getvalue()})


def _input_table(files: Sequence[File], used: dict[str, dict[str, str]]) -> "DataFrame":
    """Several tables become one, with the file's name in front."""
    import pandas as pd

    tables = []
    for file in files:
        table = read_point_table(file)
        for role in {"x", "y", "z", "time"} & used[file.name].keys():
            table[used[file.name][role]] = with_decimal_points(table[used[file.name][role]])
        tables.append(table)
    if len(tables) > 1:
        for index, (file, table) in enumerate(zip(files, tables, strict=True)):
            table = table.rename(columns={"file": "input_file"}).astype(pd.ArrowDtype(pa.string()))
            table.insert(0, "file", file.name)
            # Names may repeat within a table, so columns are paired by name and occurrence.
            names = table.columns.to_series()
            tables[index] = table.set_axis([names, names.groupby(level=0).cumcount()], axis=1)
        tables = [pd.concat(tables, ignore_index=True).droplevel(1, axis=1)]
    return tables[0].rename(
        columns=lambda n: f"input_{n}" if _ADDED.fullmatch(plain_name(n)) else n
    )


def _chunks(table: "DataFrame", parts: Integers, context: Context) -> Iterator[bytes]:
    import pandas as pd

    shares = pa.array(np.append(np.arange(_PARTS + 1) / _PARTS, np.nan), from_pandas=True)

    def spelled(codes: Integers) -> "ArrowExtensionArray":
        """Looking a share up is several times faster than printing it."""
        return pd.arrays.ArrowExtensionArray(pa.DictionaryArray.from_arrays(codes, shares))

    height = 1 + _CHUNK_CELLS // (table.shape[1] + parts.shape[1])
    for start in range(0, len(table), height):
        context.advance(start / len(table))
        rows, mix = table.iloc[start : start + height], parts[start : start + height].T.copy()
        unplaced = mix.max(axis=0) == 0
        mix[:, unplaced] = _PARTS + 1
        added = {
            "topic": pd.arrays.IntegerArray(mix.argmax(axis=0), unplaced),
            "confidence": spelled(mix.max(axis=0)),
            **{f"mix_{topic}": spelled(column) for topic, column in enumerate(mix)},
        }
        yield to_csv(rows.assign(**added), header=start == 0)
