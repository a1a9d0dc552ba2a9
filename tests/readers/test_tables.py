import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mottle import limits
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.tables import as_numbers, as_text, find_column, is_table, read_table, to_csv

CLEAN = "x µm,y,type\n1,-2,NA\n3,4,007\n5,6,naïve T\n"
CELLS = [["1", "-2", "NA"], ["3", "4", "007"], ["5", "6", "naïve T"]]


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(File.from_bytes("cells.csv", content), **options)


def numbers(*cells):
    return as_numbers(pd.Series(cells, name="x"), "cells.csv")


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "title": "Cells of slide 4\n\n" + CLEAN,
    "padded title": "Cells of slide 4,,\n,,\n" + CLEAN,
    "title with a comma": "Slide 4, exported today\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces in the header": CLEAN.replace("y,type", " y , type"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("type,", "type"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "parquet": pd.DataFrame(CELLS, columns=["x µm", "y", "type"]).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_one(form):
    table = read(FORMS[form])
    assert list(table.columns) == ["x µm", "y", "type"]
    assert table.to_numpy().tolist() == CELLS


@pytest.mark.parametrize("header", [",x,y,type", "x,y,type"], ids=["pandas", "R"])
def test_an_unnamed_index_column_is_kept(header):
    table = read(f"{header}\nr1,1,2,B\nr2,3,4,T\n")
    assert table.to_dict("list") == {
        "": ["r1", "r2"],
        "x": ["1", "3"],
        "y": ["2", "4"],
        "type": ["B", "T"],
    }


def test_decimal_commas_do_not_pass_for_separators():
    table = read("x;y\n1,5;2,25\n-3,125;4,0\n")
    assert as_numbers(table["x"], "cells.csv").tolist() == [1.5, -3.125]


def test_one_column_and_no_header():
    assert read('region\nL1\n"a, b"\nL5\n')["region"].tolist() == ["L1", "a, b", "L5"]
    assert read("1,2\n3,4\n", header=False).to_dict("list") == {"0": ["1", "3"], "1": ["2", "4"]}


def test_a_field_may_be_very_long_and_hold_lines():
    text = "word, another\n" * 50_000
    assert read(f'id,text\n1,"{text}"\n2,b\n')["text"].tolist() == [text, "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (CLEAN + "7,8\n", "has 2 fields where the others have 3"),
        (CLEAN + '7,8,"B\n9,10,T\n', "quote"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        (FORMS["parquet"][:-20], "cannot be read as a table"),
        (b"PK\3\4" + bytes(range(256)), "not (text|a table)"),
    ],
    ids=["empty", "short row", "open quote", "cut gzip", "cut parquet", "binary"],
)
def test_a_bad_file_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=f"cells.csv.*{cause}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [gzip.compress(b"1,2\n" * 10**5), pd.DataFrame({"x": np.zeros(10**5)}).to_parquet()],
    ids=["gzip", "parquet"],
)
def test_expansion_is_limited(content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 10**5)
    with pytest.raises(InputError, match="more than 100,000 bytes"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_survive_in_a_large_file(encoding):
    text = "a" + "\N{MICROSCOPE}é" * 400_000
    assert read(f"id,text\n1,{text}\n".encode(encoding))["text"].tolist() == [text]


def test_parquet_keeps_its_types():
    frame = pd.DataFrame({"n": [1, 2], "text": ["a", None], "kind": pd.Categorical(["u", "u"])})
    table = read(frame.assign(shape=[[1.0], []]).to_parquet())
    assert table["n"].tolist() == [1, 2]
    assert [as_text(table[name]).to_pylist() for name in ("text", "kind", "shape")] == [
        ["a", ""],
        ["u", "u"],
        ["[1.0]", "[]"],
    ]


def test_missing_numbers_are_nan():
    np.testing.assert_equal(numbers(" 1 ", "", "NA", "\N{MINUS SIGN}2e1"), [1, np.nan, np.nan, -20])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "12 px"], "'12 px' in row 2 of column 'x' is not a number"),
        (["1,234", "56"], "'1,234' in row 1 .* a decimal or a thousands comma"),
        (["1.5", "2,5"], "'2,5' in row 2"),
    ],
)
def test_a_doubtful_number_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        numbers(*cells)


def test_columns_are_found_in_any_spelling_unless_two_match():
    assert find_column(["X", "Cell Type"], ["class", "cell_type"], "t") == "Cell Type"
    assert find_column(["X", "x"], ["x"], "t") == "x"
    with pytest.raises(InputError, match="2 columns named 'x'"):
        find_column(["x", "x"], ["x"], "t")


def test_tables_are_known_by_name():
    names = ["a.CSV", "a.tsv.gz", "a.parquet", "a.txt", "csv.png"]
    assert [is_table(File.from_bytes(name, b"")) for name in names] == [True] * 3 + [False] * 2


def test_text_cannot_become_a_formula_and_numbers_stay_numbers():
    written = to_csv({"=a": ["=1+1", "@x", " -2+3", "-4638", "+1e3"], "n": [-1.5, 2, np.nan, 0, 1]})
    assert written == b"'=a,n\n'=1+1,-1.5\n'@x,2\n' -2+3,\n-4638,0\n+1e3,1\n"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text('ab1 ,;"\n\t=-é'), min_size=1, max_size=6))
def test_written_text_comes_back(cells):
    written = to_csv({"id": range(len(cells)), "text": cells})
    rows = list(csv.reader(io.StringIO(written.decode(), newline="")))[1:]
    assert [text.removeprefix("'") for _, text in rows] == cells
    assert not any(text.lstrip().startswith("=") for _, text in rows)
    assert read(written)["text"].tolist() == [text for _, text in rows]
