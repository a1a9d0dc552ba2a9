"""A finished run: a folder of files, which appears whole or not at all."""

import io
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mottle.corpus import Corpus, File, check_name
from mottle.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from mottle.arrays import Bytes
    from mottle.models import Model

StrPath = str | os.PathLike[str]


def check_destination(out: StrPath | None, *, overwrite: bool) -> None:
    """Refuse a folder that holds anything but an earlier result, which needs `overwrite`."""
    if out is None:
        return
    folder = Path(out)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not writable")
    entries = {path.name for path in folder.iterdir()} if nearest == folder else set()
    if entries - _outputs(folder):
        raise InputError(f"{folder} holds files that are not a Mottle result; name a new folder")
    if entries and not overwrite:
        raise InputError(f"{folder} holds an earlier result; name a new folder, or use overwrite")


def _outputs(folder: Path) -> set[str]:
    """What a run wrote into `folder`, by its own account."""
    try:
        return {"run.json", *Result(folder).run["outputs"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


class Result:
    """The labels, model, report and record of one run."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)

    @classmethod
    def write(
        cls,
        chunks: Iterable[tuple[str, bytes]],
        out: StrPath | None = None,
        *,
        overwrite: bool = False,
    ) -> Self:
        """Collect `(path, bytes)` chunks into `out`; chunks of one path are appended in order.

        Without `out`, the files lie in a temporary folder for as long as the result lives.
        """
        if out is None:
            result = cls(tempfile.mkdtemp(prefix="mottle-"))
            weakref.finalize(result, shutil.rmtree, result.folder, ignore_errors=True)
            _append(chunks, result.folder)
            return result
        folder = Path(out).resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mottle-", dir=folder.parent) as staging:
            _append(chunks, Path(staging, "new"))
            check_destination(folder, overwrite=overwrite)
            if folder.exists():
                folder.rename(Path(staging, "old"))
            Path(staging, "new").rename(folder)
        return cls(out)

    def save(self, out: StrPath, *, overwrite: bool = False) -> Self:
        """Copy the result to the folder `out`."""
        chunks = ((file.name, file.read()) for file in Corpus.from_path(self.folder))
        return self.write(chunks, out, overwrite=overwrite)

    @cached_property
    def run(self) -> dict[str, Any]:
        """run.json: options, versions, timings, notices and skipped inputs."""
        record: dict[str, Any] = json.loads((self.folder / "run.json").read_bytes())
        return record

    @cached_property
    def model(self) -> "Model":
        from mottle.models import model_file, read_model

        return read_model(model_file(self.folder))

    @property
    def labels(self) -> Mapping[str, "Bytes"]:
        """Each image's (height, width) array of topics, by its path without the extension."""
        return _LabelImages(self)

    @property
    def table(self) -> "DataFrame":
        """labels.csv: one row for each point, text or classified item.

        Text such as `NA`, `007` or `-/-` is as the input had it.
        """
        import pandas as pd

        from mottle.readers.tables import GUARDED, read_table

        path = self.folder / "labels.csv"
        written = read_table(File.from_path(path))
        texts: dict[Any, type[str]] = {
            index: str
            for index, (_, column) in enumerate(written.items())
            if column.str.match(rf"0\d|{GUARDED}").any()
        }
        table = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])
        for name in table.columns[list(texts)]:
            table[name] = table[name].str.replace(GUARDED, r"\1", regex=True)
        return table


class _LabelImages(Mapping[str, "Bytes"]):
    def __init__(self, result: Result) -> None:
        self._result = result  # keeps a temporary folder alive
        files = Corpus.from_path(result.folder / "labels")
        self._files = {file.name.removesuffix(".png"): file for file in files}

    def __getitem__(self, name: str) -> "Bytes":
        import numpy as np
        from PIL import Image

        return np.asarray(Image.open(io.BytesIO(self._files[name].read())))

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def _append(chunks: Iterable[tuple[str, bytes]], folder: Path) -> None:
    for name, chunk in chunks:
        check_name(name)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            stream.write(chunk)
