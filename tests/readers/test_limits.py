"""The manual states every limit, and input past one is refused in little time and memory."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from mottle import limits
from tests.capped import run_capped

DISCOVER = """
import sys, mottle
for path in sys.argv[1:]:
    try:
        mottle.discover(path, threads=1)
    except mottle.InputError as error:
        print(error)
"""
# Arrow's own allocator reserves a gigabyte at once, which the cap would count.
SYSTEM_HEAP = "import os; os.environ['ARROW_DEFAULT_MEMORY_POOL'] = 'system'\n"


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/inputs.md").read_text()
    rows = re.findall(r"^\|.*\| ([\d,]+) \| `(\w+)` \|$", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) for number, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def test_tables_past_a_limit(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(limits.MAX_TABLE_BYTES + 1)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2,B\n" * 2**20) * 200)
    text = pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["B" * 10**6])
    parquet.write_table(pa.table({"x": text}), tmp_path / "bomb.parquet", store_schema=False)
    kinds = np.arange(3 * limits.MAX_CATEGORIES) % (limits.MAX_CATEGORIES + 1)
    pd.DataFrame({"x": 0, "y": 0, "type": kinds}).to_csv(tmp_path / "kinds.csv")
    causes = {
        "huge.csv": "holds more than",
        "bomb.csv.gz": "expands to more than",
        "bomb.parquet": "holds more than",
        "kinds.csv": "at most 20,000 recurring categories",
    }
    lines = run_capped(SYSTEM_HEAP + DISCOVER, *(tmp_path / name for name in causes), megabytes=700)
    for (name, cause), line in zip(causes.items(), lines, strict=True):
        assert line.startswith(name)
        assert cause in line


def test_anndata_past_the_limit(tmp_path):
    pytest.importorskip("anndata")
    with pytest.importorskip("h5py").File(tmp_path / "bomb.h5ad", "w") as root:
        root.create_dataset("obs/type", (10**11,), "f8", chunks=True)
    [line] = run_capped(SYSTEM_HEAP + DISCOVER, tmp_path / "bomb.h5ad")
    assert "its cells take more than" in line


def test_counts_past_a_limit():
    code = """
import itertools, numpy as np, mottle
from mottle import gibbs, limits
from mottle.contracts.priors import Candidates
from mottle.corpus import Corpus, File

picture, file = np.zeros((8, 8, 3), np.uint8), File.from_bytes("a", b"")
words = np.broadcast_to(0, (limits.MAX_TOKENS + 1, 1))
item = gibbs.Item(words, Candidates(words[:1], words[:1]))
for attempt in (
    lambda: mottle.discover(picture, topics=limits.MAX_IMAGE_TOPICS + 1),
    lambda: mottle.discover(picture, words=limits.MAX_WORDS + 1),
    lambda: mottle.discover(picture, seed=limits.MAX_SEED + 1),
    lambda: gibbs.gather([item], 1),
    lambda: Corpus(itertools.repeat(file)),
):
    try:
        attempt()
    except mottle.InputError as error:
        print(error)
"""
    causes = ["1 to 255", "to 20000", "to 4294967295", "is 500,000,000", "5,000,000 files"]
    for cause, line in zip(causes, run_capped(SYSTEM_HEAP + code), strict=True):
        assert cause in line
