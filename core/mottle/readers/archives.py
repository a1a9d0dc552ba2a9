"""Open a zip or tar archive as the folder that it was made from.

Members are copied end to end into one nameless temporary file. No member's name ever reaches the
file system, so none can escape, and the copy goes away with the last file that refers to it.
"""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import re
import stat
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, TYPE_CHECKING, cast

from mottle import limits
from mottle.corpus import File, check_name
from mottle.errors import InputError
from mottle.readers.folders import RECORD, Patterns, is_litter, is_record

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_DOCUMENTS = (".npz", ".mottle", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".epub")
"""Formats that are zip files inside."""
_PACKERS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_UTF8_FLAG = 0x800

Member = tuple[str, Callable[[], IO[bytes]] | str]
"""A name, and how to open the member or else the name of the one that it links to."""


def is_archive(file: File) -> bool:
    with file.open() as stream:
        if _is_zip(stream):
            return not file.name.lower().endswith(_DOCUMENTS)
        with suppress(*_DAMAGE):
            return _expanded(stream).read(263)[257:] in {b"ustar\0", b"ustar "}
    return False


def unpack(archive: File, unwanted: Patterns) -> Iterator[File]:
    """The archive's files. A single folder around all of them is not part of their names."""
    spool, files, links = _Spool(), {}, {}
    try:
        with archive.open() as stream:
            room = _Allowance(archive)
            members = _zip_members if _is_zip(stream) else _tar_members
            for written, source in members(stream, room):
                name = _plain(written)
                if any(map(is_litter, name.split("/"))):
                    continue
                if name in files or name in links:
                    raise InputError(f"two members are named {name!r}")
                if isinstance(source, str):
                    links[name] = source
                else:
                    with source() as member:
                        files[name] = spool.add(name, member)
    except InputError as error:
        raise InputError(f"{archive.name}: {error}") from None
    except (*_DAMAGE, ValueError, NotImplementedError) as error:
        raise InputError(f"{archive.name} is damaged or truncated: {error}") from error
    for name, target in links.items():
        if target in files:
            room.spend(files[target].size)
            files[name] = File(name, files[target].size, files[target].opener)
    if not files:
        raise InputError(f"{archive.name}: the archive holds no files")
    tops = {name.partition("/")[:2] for name in files}
    wrapper = "".join(tops.pop()) if len(tops) == 1 and "/" in next(iter(files)) else ""
    results = tuple(
        name.removesuffix(RECORD)
        for name, file in files.items()
        if name.removeprefix(wrapper).endswith(f"/{RECORD}") and is_record(file)
    )
    for name, file in files.items():
        file.name = name.removeprefix(wrapper)
        if not name.startswith(results) and not unwanted.match(file.name):
            yield file


def _plain(written: str) -> str:
    """Windows tools write backslashes, and `tar cf all.tar .` starts each name with `./`."""
    name = re.sub(r"^(\./)+", "", written.replace("\\", "/"))
    check_name(name)
    return name


def _is_zip(stream: IO[bytes]) -> bool:
    start = stream.read(4)
    stream.seek(0)
    return start in {b"PK\3\4", b"PK\5\6"}


def _expanded(stream: IO[bytes]) -> IO[bytes]:
    start = stream.read(6)
    stream.seek(0)
    unpacker = next((each for magic, each in _PACKERS.items() if start.startswith(magic)), None)
    return cast(IO[bytes], unpacker(stream)) if unpacker else stream


class _Allowance:
    """How far an archive may still expand, in bytes and in members."""

    def __init__(self, archive: File) -> None:
        self._members = 0
        self.most = self.left = limits.expansion(archive.size)

    def spend(self, size: int) -> None:
        self.left -= size
        self._members += 1
        if self.left < 0 or size < 0:
            raise InputError(
                f"the archive expands to more than {self.most:,} bytes; unpack it yourself if you "
                "trust it"
            )
        if self._members > limits.MAX_ITEMS:
            raise InputError(f"the archive holds more than {limits.MAX_ITEMS:,} files")


def _zip_members(stream: IO[bytes], room: _Allowance) -> Iterator[Member]:
    archive = zipfile.ZipFile(stream)
    entries = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
    for entry in entries:
        room.spend(entry.file_size)
        if entry.flag_bits & 1:
            raise InputError("the archive needs a password; unpack it first")
        # zipfile holds only these two to the stated size while it decompresses.
        if entry.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise InputError("the archive uses a compression other than deflate; unpack it first")
    for entry in entries:
        name = entry.filename
        if not entry.flag_bits & _UTF8_FLAG:
            with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so
                name = name.encode("cp437").decode()
        if stat.S_ISLNK(entry.external_attr >> 16):
            yield name, _beside(name, os.fsdecode(archive.open(entry).read(4096)))
        else:
            yield name, partial(archive.open, entry)


def _tar_members(stream: IO[bytes], room: _Allowance) -> Iterator[Member]:
    expanded = _expanded(stream)
    with tarfile.open(fileobj=expanded, mode="r:", tarinfo=_CheckedHeader) as archive:
        for entry in archive:
            room.spend(entry.size + entry.offset_data - entry.offset)
            if entry.isfile():
                yield entry.name, cast(Callable[[], IO[bytes]], partial(archive.extractfile, entry))
            elif entry.issym():
                yield entry.name, _beside(entry.name, entry.linkname)
            elif entry.islnk():
                yield entry.name, posixpath.normpath(entry.linkname)
    # A compressed stream compares its checksum only at its end.
    while padding := expanded.read(2**20):
        room.spend(len(padding))


class _CheckedHeader(tarfile.TarInfo):
    """tarfile takes a bad header for the archive's end, and reads a long name of any size."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> "_CheckedHeader":
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from None

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.type in b"LKxgX" and not 0 <= self.size <= 2**20:
            raise tarfile.ReadError("a header is too long")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _beside(link: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))


class _Spool:
    def __init__(self) -> None:
        self._stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (closed with the spool)
        weakref.finalize(self, self._stream.close)

    def add(self, name: str, source: IO[bytes]) -> File:
        start = self._stream.tell()
        while chunk := source.read(2**20):
            if self._stream.write(chunk) != len(chunk):
                raise InputError(f"no room to unpack it in {tempfile.gettempdir()}; set TMPDIR")
        size = self._stream.tell() - start
        return File(name, size, partial(self._open, start, size))

    def _open(self, start: int, size: int) -> IO[bytes]:
        return io.BufferedReader(_Window(self, start, size))

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._stream.fileno(), size, start)


class _Window(io.RawIOBase):
    """Part of the spool, with a position of its own, so that threads do not disturb each other."""

    def __init__(self, spool: _Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek to before the start")
        self._position = position
        return position

    def readall(self) -> bytes:
        return b"".join(iter(partial(self._take, 2**30), b""))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        part = self._take(len(target))
        target[: len(part)] = part
        return len(part)

    def _take(self, limit: int) -> bytes:
        size = max(0, min(limit, self._size - self._position))
        part = self._spool.read(self._start + self._position, size) if size else b""
        self._position += len(part)
        return part
