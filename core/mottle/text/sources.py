"""Bring the texts that a Python caller holds to a corpus of files, which can also be uploaded."""

import io
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.inputs import as_corpus

WORDS_FILE = "vocabulary.txt"
"""Beside a matrix: the word of each column, one a line."""


def as_text_corpus(source: Any, vocabulary: Iterable[str] | None = None) -> Corpus:
    """Accept a path, `Path`s, a data frame, strings, a mapping of them by id, or a count matrix.

    One string is a path. `vocabulary` names the columns of a matrix.
    """
    if getattr(source, "ndim", None) == 2 and not hasattr(source, "columns"):
        return _from_matrix(source, vocabulary)
    if vocabulary is not None:
        raise InputError("vocabulary names the columns of a matrix; for texts, set keywords")
    if isinstance(source, Corpus | str) or hasattr(source, "columns"):
        return as_corpus(source)
    if not isinstance(source, Iterable):
        return as_corpus(source)
    if hasattr(source, "notna") and hasattr(source, "astype"):  # a pandas Series
        source = source.astype(object).where(source.notna(), "")
    if hasattr(source, "items"):
        records = [{"id": str(name), "text": text} for name, text in source.items()]
    else:
        values = list(source)
        if values and all(isinstance(value, os.PathLike) for value in values):
            return as_corpus(values)
        records = [each if isinstance(each, dict) else {"text": each} for each in values]
    lines = io.BytesIO()
    for position, record in enumerate(records):
        if not isinstance(text := record.get("text"), str | None):
            raise InputError(f"text {position} should be a string, got {type(text).__name__}")
        lines.write(json.dumps(record, default=str).encode() + b"\n")
    return Corpus([File.from_bytes("texts.jsonl", lines.getvalue())])


def _from_matrix(matrix: Any, vocabulary: Iterable[str] | None) -> Corpus:
    from scipy import sparse

    try:
        files = as_corpus({"counts": sparse.csr_array(matrix)}).files
    except (TypeError, ValueError) as error:
        raise InputError(f"a matrix must hold counts: {error}") from error
    if isinstance(vocabulary, Mapping):  # each word's column, as scikit-learn keeps them
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    if vocabulary is not None:
        files.append(File.from_bytes(WORDS_FILE, "\n".join(vocabulary).encode()))
    return Corpus(files)
