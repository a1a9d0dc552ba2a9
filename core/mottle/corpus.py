"""A corpus: named files, wherever they lie."""

import hashlib
import io
import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from mottle import limits
from mottle.errors import InputError, NotFoundError


@dataclass(eq=False, slots=True, weakref_slot=True)
class File:
    """One input. Only `opener` knows whether it is on disk, in memory or in an object store."""

    name: str
    """The path relative to the corpus, with forward slashes."""
    size: int
    opener: Callable[[], IO[bytes]]
    """Returns a seekable stream."""
    known_sha256: str | None = None

    @classmethod
    def from_path(cls, path: Path, name: str | None = None) -> Self:
        if not path.is_file():
            raise NotFoundError(f"{path}: no such file")
        return cls(name or path.name, path.stat().st_size, lambda: path.open("rb"))

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> Self:
        return cls(name, len(content), partial(io.BytesIO, content))

    def open(self) -> IO[bytes]:
        return self.opener()

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    @property
    def sha256(self) -> str:
        if self.known_sha256 is None:
            digest = hashlib.sha256()
            with self.open() as stream:
                while chunk := stream.read(2**20):
                    digest.update(chunk)
            self.known_sha256 = digest.hexdigest()
        return self.known_sha256


class Corpus:
    """Files in natural order of their names, so that `frame2` comes before `frame10`."""

    def __init__(self, files: Iterable[File]) -> None:
        self.files = sorted(files, key=lambda file: natural_order(file.name))
        if not self.files:
            raise InputError("the input holds no files")
        if len(self.files) > limits.MAX_ITEMS:
            raise InputError(f"the input holds more than {limits.MAX_ITEMS:,} files")
        seen = set()
        for file in self.files:
            check_name(file.name)
            if file.name in seen:
                raise InputError(f"two input files are named {file.name!r}")
            seen.add(file.name)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Self:
        """A file, or every visible file below a folder."""
        root = Path(path)
        if not root.exists():
            raise NotFoundError(f"{root}: no such file or folder")
        if not root.is_dir():
            return cls([File.from_path(root)])
        files = [File.from_path(p, p.relative_to(root).as_posix()) for p in _visible_files(root)]
        if not files:
            raise InputError(f"{root}: the folder is empty")
        return cls(files)

    def __iter__(self) -> Iterator[File]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


def check_name(name: str) -> None:
    """Refuse a name that could leave the folder that it is joined to."""
    if "\0" in name or any(part in {"", ".", ".."} for part in re.split(r"[/\\]", name)):
        raise InputError(f"{name!r} is not a plain relative file name")


def output_stems(files: Sequence[File]) -> dict[str, str]:
    """Each file's name without its extension, which stays where two outputs would clash."""
    stems = {file.name: posixpath.splitext(file.name)[0] for file in files}
    uses = Counter(text.casefold() for pair in stems.items() for text in set(pair))
    return {name: stem if uses[stem.casefold()] == 1 else name for name, stem in stems.items()}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that compares runs of digits by value."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _visible_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)
