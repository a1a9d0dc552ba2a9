"""The one container for model files and the outputs of steps: a zip of JSON, arrays and files."""

import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Self, TypeVar

import numpy as np

from mottle.arrays import Array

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
        """Open a bundle. Arrays and files are read at each access, so `stream` must stay open."""
        archive = zipfile.ZipFile(stream)
        return cls(
            json.loads(archive.read("note.json")),
            _Members(archive, "arrays/", ".npy", partial(_read_array, archive)),
            _Members(archive, "files/", "", archive.read),
        )


def _read_array(archive: zipfile.ZipFile, entry: str) -> Array:
    with archive.open(entry) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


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
