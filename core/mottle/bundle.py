"""The one container for model files and the outputs of steps: a zip of JSON, arrays and files."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, NoReturn, Self, TypeVar

import numpy as np

from mottle import limits
from mottle.arrays import Array
from mottle.readers import npy

T = TypeVar("T")


@dataclass(frozen=True)
class Bundle:
    note: dict[str, Any] = field(default_factory=dict)
    """A small JSON object."""
    arrays: Mapping[str, Array] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Files of the user's result, by their path in it."""

    def write(self, stream: IO[bytes]) -> None:
        """Write the bundle; equal bundles give equal bytes."""
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo("note.json"), json.dumps(self.note, allow_nan=False))
            for name, array in self.arrays.items():
                entry = zipfile.ZipInfo(f"arrays/{name}.npy")
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            for name, content in self.files.items():
                archive.writestr(zipfile.ZipInfo(f"files/{name}"), content)

    @classmethod
    def read(cls, stream: IO[bytes]) -> Self:
        """Open a bundle. Arrays and files are read at each access, so `stream` must stay open.

        However the bytes were altered, memory stays in proportion to their number.
        """
        archive = zipfile.ZipFile(stream)
        entries, size = archive.infolist(), stream.seek(0, io.SEEK_END)
        if sum(entry.file_size for entry in entries) > limits.MAX_MODEL_EXPANSION * size:
            raise ValueError("it expands to far more than its size")
        if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("it uses an unknown compression")
        if "note.json" not in archive.namelist():
            raise KeyError("note.json")
        return cls(
            json.loads(_read_bytes(archive, "note.json"), parse_constant=_refuse_constant),
            _Members(archive, "arrays/", ".npy", partial(_read_array, archive)),
            _Members(archive, "files/", "", partial(_read_bytes, archive)),
        )


def _read_array(archive: zipfile.ZipFile, entry: str) -> Array:
    with archive.open(entry) as member:
        array = npy.read_array(member, archive.getinfo(entry).file_size)
        if member.read(1):  # zipfile compares the checksum only at the end
            raise ValueError(f"{entry} is longer than its header says")
        return array


def _read_bytes(archive: zipfile.ZipFile, entry: str) -> bytes:
    with archive.open(entry) as member:
        return member.read(archive.getinfo(entry).file_size)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


class _Members(Mapping[str, T]):
    def __init__(
        self, archive: zipfile.ZipFile, prefix: str, suffix: str, read: Callable[[str], T]
    ) -> None:
        self._read = read
        self._entries = {
            entry.removeprefix(prefix).removesuffix(suffix): entry
            for entry in archive.namelist()
            if entry.startswith(prefix)
        }

    def __getitem__(self, name: str) -> T:
        return self._read(self._entries[name])

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
