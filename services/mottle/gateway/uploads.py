"""Blobs on their way in, and the checks that turn a caller's list of them into stored files."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from mottle.corpus import check_name
from mottle.errors import InputError, MottleError
from mottle.jobs.backend import Backend
from mottle.jobs.errors import LimitError
from mottle.jobs.exclusion import Flag
from mottle.jobs.pieces import PIECE_BYTES, Piece, StoredFile
from mottle.parallel import thread_map
from mottle.v1 import storage_pb2 as pb

MAX_LOOKUPS = 1000
_MAX_PATH_BYTES = 1024
_DIGEST = re.compile(r"[0-9a-f]{64}")
_THREADS = 8


class Uploads:
    def __init__(self, backend: Backend) -> None:
        self._store = backend.store
        self._settings = backend.settings

    def check_size(self, file_count: int, size_bytes: int) -> None:
        items, size = self._settings.max_items, self._settings.max_upload_bytes
        if file_count > items:
            raise LimitError(f"this service takes at most {items:,} files in a corpus")
        if size_bytes > size:
            raise LimitError(f"this service takes at most {size:,} bytes in an upload")

    def missing(self, digests: Sequence[str]) -> list[str]:
        if len(digests) > MAX_LOOKUPS:
            raise InputError(f"ask about at most {MAX_LOOKUPS:,} blobs at a time")
        return [digest for digest, size in self._sizes(digests).items() if size is None]

    def put(self, digest: str, content: bytes) -> None:
        if len(content) > PIECE_BYTES:
            raise InputError(f"a blob may hold at most {PIECE_BYTES:,} bytes")
        if hashlib.sha256(content).hexdigest() != digest:
            raise InputError(f"the data sent as blob {digest[:64]} has another SHA-256")
        self._store.put(_key(digest), content)

    def resolve(self, files: Sequence[pb.File], flag: Flag) -> list[StoredFile]:
        """Check that every blob of `files` is there, and stays there while `flag` is held.

        The digest of a file of several blobs is taken on trust. It keys only what is cached for
        this very list of blobs, so a wrong one misleads nobody else.
        """
        for file in files:
            _check(file)
        digests = list(dict.fromkeys(blob for file in files for blob in _blobs(file)))
        sizes: dict[str, int | None] = {}
        for start in range(0, len(digests), MAX_LOOKUPS):
            sizes |= self._sizes(digests[start : start + MAX_LOOKUPS])
            flag.renew()
        stored = [
            StoredFile(
                file.path, file.sha256, tuple(_piece(file, b, sizes[b]) for b in _blobs(file))
            )
            for file in files
        ]
        self.check_size(len(stored), sum(file.size for file in stored))
        return stored

    def _sizes(self, digests: Sequence[str]) -> dict[str, int | None]:
        sizes = thread_map(self._store.size, [_key(digest) for digest in digests], _THREADS)
        return dict(zip(digests, sizes, strict=True))


def fingerprint(files: Iterable[pb.File]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(repr((file.path, file.sha256, list(file.blobs))).encode())
    return digest.hexdigest()


def _key(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise InputError(f"{digest[:80]!r} is not a SHA-256 in lower-case hexadecimal")
    return f"blobs/{digest}"


def _blobs(file: pb.File) -> Sequence[str]:
    return file.blobs or [file.sha256]


def _check(file: pb.File) -> None:
    if len(file.path.encode()) > _MAX_PATH_BYTES:
        raise InputError(
            f"{file.path[:80]!r}: a path may be at most {_MAX_PATH_BYTES:,} bytes long"
        )
    check_name(file.path)
    _key(file.sha256)
    if len(file.blobs) == 1 and file.blobs[0] != file.sha256:
        raise InputError(f"{file.path!r}: its SHA-256 is not that of its only blob")


def _piece(file: pb.File, digest: str, size: int | None) -> Piece:
    if size is None:
        raise MottleError(f"{file.path!r}: blob {digest} has not been uploaded")
    return Piece(_key(digest), size)
