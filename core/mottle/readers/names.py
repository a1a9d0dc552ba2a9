"""What a file's name says that it holds. This module imports nothing heavy."""

import re

from mottle.corpus import File

_TABLE = re.compile(r"\.(parquet|pq|(csv|tsv|tab)(\.(gz|bz2|xz|zst))?)$", re.IGNORECASE)


def is_table(file: File) -> bool:
    """Whether the file is named as a table: CSV or TSV, perhaps compressed, or Parquet."""
    return bool(_TABLE.search(file.name))
