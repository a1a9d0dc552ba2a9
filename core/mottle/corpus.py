"""A corpus: named files, wherever they lie."""

import hashlib
import io
import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Self

from mottle import limits
from mottle.errors import InputError, NotFoundError

_ESCAPING = re.compile(r"\0|(?:^|[/\\])\.{0,2}(?:[/\\]|\Z)")
_DIGITS = re.compile(r"0*([0-9]+)")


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
            found = "not a plain file" if path.exists() else "no such file"
            raise NotFoundError(f"{path}: {found}")
        whole = path.absolute()
        return cls(name or path.name, path.stat().st_size, lambda: whole.open("rb"))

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
        self.files = list(islice(files, limits.MAX_ITEMS + 1))
        if not self.files:
            raise InputError("the input holds no files")
        if len(self.files) > limits.MAX_ITEMS:
            raise InputError(f"the input holds more than {limits.MAX_ITEMS:,} files")
        for file in self.files:
            check_name(file.name)
        self.files.sort(key=lambda file: natural_order(file.name))
        for first, second in pairwise(self.files):
            if first.name == second.name:
                raise InputError(f"two input files are named {first.name!r}")

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], exclude: Sequence[str] = ()) -> Self:
        """A file, or the files in a folder, a zip or a tar archive.

        Hidden files, those of the operating system and earlier results are left out, and so is
        whatever matches a pattern in `exclude`, such as `*_GT.bmp` or `masks`.
        """
        from mottle.readers import archives, folders

        root, unwanted = Path(path), folders.Patterns(exclude)
        if not os.fspath(path) or not root.exists():
            raise NotFoundError(f"{path}: no such file or folder")
        if root.is_dir():
            found = folders.walk(root, unwanted)
        elif archives.is_archive(file := File.from_path(root)):
            found = archives.unpack(file, unwanted)
        else:
            found = iter([] if unwanted.match(file.name) else [file])
        files = list(islice(found, limits.MAX_ITEMS + 1))
        if not files:
            left = "nothing is left after exclude" if exclude else "the folder is empty"
            raise InputError(f"{root}: {left}")
        unwanted.check_used()
        return cls(files)

    def without(self, exclude: Sequence[str]) -> Self:
        """The files that match none of the patterns."""
        if not exclude:
            return self
        from mottle.readers.folders import Patterns

        unwanted = Patterns(exclude)
        files = [file for file in self if not unwanted.match(file.name)]
        unwanted.check_used()
        return type(self)(files)

    def __iter__(self) -> Iterator[File]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


def check_name(name: str) -> None:
    """Refuse a name that could leave the folder that it is joined to."""
    if _ESCAPING.search(name):
        raise InputError(f"{name!r} is not a plain relative file name")


def output_stems(files: Sequence[File]) -> dict[str, str]:
    """Each file's name without its extension, which stays where two outputs would clash.

    Some disks ignore case and Unicode form, so names that differ only in those get a number.
    """
    stems = {file.name: posixpath.splitext(file.name)[0] for file in files}
    uses = Counter(text for pair in stems.items() for text in set(map(folded, pair)))
    stems = {name: stem if uses[folded(stem)] == 1 else name for name, stem in stems.items()}
    taken: set[str] = set()
    for name, stem in stems.items():
        copy = 1
        while folded(stems[name]) in taken or (copy > 1 and folded(stems[name]) in uses):
            stems[name] = f"{stem}~{(copy := copy + 1)}"
        taken.add(folded(stems[name]))
    return stems


def folded(name: str) -> str:
    """A name without regard to case and Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def natural_order(name: str) -> str:
    """A sort key that compares runs of digits by value: each gets its length in front."""
    counted = _DIGITS.sub(lambda run: f"\1{chr(len(run[1]))}{run[1]}", folded(name))
    return f"{counted}\0{name}"
