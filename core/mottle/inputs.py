"""Bring whatever a Python caller holds to one form, a corpus of files."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mottle.arrays import Array
from mottle.corpus import Corpus, File
from mottle.errors import InputError


def as_corpus(source: Any, exclude: Sequence[str] = ()) -> Corpus:
    """Accept a path, an array, a data frame or AnnData, or a list or a mapping by name of these.

    `exclude` holds patterns of files to leave out, as `Corpus.from_path` takes them.
    """
    if _is_path(source):
        return Corpus.from_path(source, exclude)
    corpus = source if isinstance(source, Corpus) else Corpus(_as_files(source))
    return corpus.without(exclude)


def labelled(source: Any, labels: Any) -> tuple[Corpus, dict[str, File]]:
    """A classifier's samples and its attachment of labels, paired as the caller paired them.

    `labels` is a path, a sequence in the order of the samples, a mapping by name, or None.
    """
    if _is_frame(source):
        source = source.set_axis(source.index.to_flat_index().rename(None))  # ids, not features
    if isinstance(source, np.ndarray):
        source = Corpus([_as_file(source, "samples")])
    files = None if _is_path(source) or isinstance(source, Corpus) else _as_files(source)
    corpus = as_corpus(Corpus(files) if files else source)
    if labels is None:
        return corpus, {}
    if _is_path(labels):
        return corpus, {"labels": File.from_path(Path(labels))}
    if isinstance(labels, Mapping):
        return corpus, {"labels": _label_table(map(str, labels), _spelled(list(labels.values())))}
    spelled = _spelled(labels)
    if not files or len(files) == 1:
        return corpus, {"labels": File.from_bytes("labels.npy", _saved(spelled))}
    if spelled.size != len(files):
        raise InputError(f"there are {spelled.size:,} labels for {len(files):,} samples")
    return corpus, {"labels": _label_table((file.name for file in files), spelled.ravel())}


def _as_files(source: Any) -> list[File]:
    """In the caller's order, which a corpus does not keep."""
    if _is_frame(source) or _is_anndata(source):
        return [_as_file(source, "table")]
    one_array = isinstance(source, np.ndarray) and source.ndim < 4
    if one_array or hasattr(source, "tocsr") or hasattr(source, "getpalette"):
        return [_as_file(source, "0")]
    if isinstance(source, Mapping):
        return [_as_file(value, str(name)) for name, value in source.items()]
    if not isinstance(source, Iterable):
        raise InputError(f"cannot read an input of type {type(source).__name__}")
    values = list(source)
    if values and all(map(_is_path, values)):
        paths = [Path(os.path.abspath(value)) for value in values]  # noqa: PTH100  (keeps links)
        root = os.path.commonpath([path.parent for path in paths])
        return [File.from_path(path, path.relative_to(root).as_posix()) for path in paths]
    if values and all(map(_is_vector, values)):
        return [_as_file(values, "0")]
    return [_as_file(value, str(index)) for index, value in enumerate(values)]


def _as_file(value: Any, name: str) -> File:
    if _is_path(value):
        return File.from_path(Path(value), name + Path(value).suffix)
    if _is_anndata(value):
        from mottle.readers.points import frame_of

        value = frame_of(value)
    if _is_frame(value):
        return File.from_bytes(f"{name}.parquet", _parquet(value, name))
    if hasattr(value, "tocsr"):
        from scipy import sparse

        stream = io.BytesIO()
        sparse.save_npz(stream, value.tocsr(), compressed=False)
        return File.from_bytes(f"{name}.npz", stream.getvalue())
    if hasattr(value, "getpalette"):  # as an array, a Pillow image would lose palette and EXIF
        stream = io.BytesIO()
        value.save(stream, "tiff", exif=value.getexif(), compression="raw")
        return File.from_bytes(f"{name}.tif", stream.getvalue())
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"input {name} has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"input {name} is not a path, a data frame or an array of numbers")
    return File.from_bytes(f"{name}.npy", _saved(array))


def _parquet(frame: Any, name: str) -> bytes:
    """An index that does more than count the rows becomes the first column."""
    import pandas as pd

    if frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame))):
        titles = ["" if each is None else each for each in frame.index.names]
        frame = frame.reset_index(names=titles, drop=any(each in frame.columns for each in titles))
    kinds = {title: pd.api.types.infer_dtype(column) for title, column in frame.items()}
    mixed = {title: "string" for title, kind in kinds.items() if kind.startswith("mixed")}
    try:
        return bytes(frame.astype(mixed).rename(columns=str).to_parquet(index=False))
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"input {name} cannot be read as a table: {error}") from error


def _spelled(labels: Any) -> Array:
    """Labels as text, empty where one is missing."""
    cells = np.asarray(labels, object)
    spelled = [
        "" if str(cell) in {"nan", "<NA>"} or cell is None else str(cell) for cell in cells.flat
    ]
    return np.array(spelled, str).reshape(cells.shape)


def _label_table(names: Iterable[str], labels: Array) -> File:
    text = io.StringIO()
    rows = [("file", "label"), *zip(names, labels, strict=True)]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return File.from_bytes("labels.csv", text.getvalue().encode("utf-8-sig", "backslashreplace"))


def _saved(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_vector(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, list | tuple) and all(map(np.isscalar, value[:1]))


def _is_frame(value: object) -> bool:
    return hasattr(value, "to_parquet")


def _is_anndata(value: object) -> bool:
    return hasattr(value, "obsm")
