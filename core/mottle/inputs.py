"""Bring whatever a Python caller holds to one form, a corpus of files."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mottle.corpus import Corpus, File
from mottle.errors import InputError


def as_corpus(source: Any) -> Corpus:
    """Accept a path, or a list or a mapping by name of paths or arrays."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        return Corpus.from_path(source)
    if isinstance(source, np.ndarray) and source.ndim < 4:
        source = [source]
    if isinstance(source, Mapping):
        return Corpus(_as_file(value, str(name)) for name, value in source.items())
    if not isinstance(source, Iterable):
        raise InputError(f"cannot read an input of type {type(source).__name__}")
    values = list(source)
    if values and all(isinstance(value, str | os.PathLike) for value in values):
        paths = [Path(os.path.abspath(value)) for value in values]  # noqa: PTH100  (keeps links)
        root = os.path.commonpath([path.parent for path in paths])
        return Corpus(File.from_path(path, path.relative_to(root).as_posix()) for path in paths)
    return Corpus(_as_file(value, str(index)) for index, value in enumerate(values))


def _as_file(value: Any, name: str) -> File:
    if isinstance(value, str | os.PathLike):
        return File.from_path(Path(value), name + Path(value).suffix)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"input {name} is not a path or an array of numbers")
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return File.from_bytes(f"{name}.npy", stream.getvalue())
