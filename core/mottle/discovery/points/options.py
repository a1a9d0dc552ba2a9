"""The options that concern tables of points. This module imports nothing heavy."""

import re

from mottle.corpus import Corpus
from mottle.options import Options
from mottle.readers.names import is_table

DEFAULTS = {"prior": "neighbourhood", "particles": 3, "alpha": 2.0}
"""What `discover` uses on points where the user has not chosen."""

_OTHER_TABLES = re.compile(r"\.(h5ad|xlsx?|ods)$", re.IGNORECASE)
"""Workbooks count, so that they are refused with the right advice."""
_TEXT = re.compile(r"\.(txt(\.gz)?|md|json|ya?ml|log)$", re.IGNORECASE)


class PointColumns(Options):
    """Which column holds what. Each is found by its usual names unless it is given."""

    x: str | None = None
    """Points: the column of x coordinates."""

    y: str | None = None
    """Points: the column of y coordinates."""

    z: str | None = None
    """Points: the column of z coordinates, in the unit of x and y; "" for none."""

    time: str | None = None
    """Points: the column of times; "" for none."""

    category: str | None = None
    """Points: the column of cell types or other categories."""

    sample: str | None = None
    """Points: the column, or columns with commas between, that tell samples apart; "" for none."""


def holds_points(corpus: Corpus) -> bool:
    """Whether most files are named as tables. Text is a note beside others, and a table alone."""
    files = [file for file in corpus if not _TEXT.search(file.name)]
    tables = [file for file in files if is_table(file) or _OTHER_TABLES.search(file.name)]
    return not files or 2 * len(tables) > len(files)
