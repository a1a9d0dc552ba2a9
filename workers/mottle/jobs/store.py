"""The object store, which is the only truth: small objects that appear whole or not at all.

Keys are made of digests and of ids that the service chose, never of a user's text.
"""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from mottle.jobs.errors import FullError, UnavailableError


class Entry(NamedTuple):
    key: str
    modified: float
    """Seconds since the epoch."""


class Store(Protocol):
    """Every method may raise `UnavailableError`, and those that write, `FullError`."""

    def get(self, key: str) -> bytes | None: ...

    def size(self, key: str) -> int | None: ...

    def put(self, key: str, content: bytes) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """Write unless the key exists, and tell whether this call did."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def scan(self, prefix: str, after: str = "") -> Iterator[Entry]:
        """The objects below `prefix`, in order of their keys, from beyond the key `after`."""

    def check(self) -> None:
        """Make sure that the store is there to be used."""


class FolderStore:
    """A store in a local folder. The key `a/b/c` is the file `a/b~c`, so no folder goes stale."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, key: str) -> bytes | None:
        with _translated(), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def size(self, key: str) -> int | None:
        with _translated(), suppress(FileNotFoundError):
            return self._path(key).stat().st_size
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._draft(key, content) as draft:
            draft.replace(self._path(key))

    def create(self, key: str, content: bytes) -> bool:
        with self._draft(key, content) as draft, suppress(FileExistsError):
            self._path(key).hardlink_to(draft)
            return True
        return False

    def delete(self, keys: Iterable[str]) -> None:
        with _translated():
            for key in keys:
                self._path(key).unlink(missing_ok=True)

    def scan(self, prefix: str, after: str = "") -> Iterator[Entry]:
        folder = prefix.partition("/")[0]
        with _translated():
            paths = (self._root / folder).glob("*")
            for key in sorted(f"{folder}/{path.name.replace('~', '/')}" for path in paths):
                if key.startswith(prefix) and key > after:
                    with suppress(FileNotFoundError):
                        yield Entry(key, self._path(key).stat().st_mtime)

    def check(self) -> None:
        with _translated():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _path(self, key: str) -> Path:
        folder, _, rest = key.partition("/")
        return self._root / folder / rest.replace("/", "~")

    @contextmanager
    def _draft(self, key: str, content: bytes) -> Iterator[Path]:
        """`content`, safely on disk, to be moved to `key`."""
        draft = self._path(f"drafts/{uuid.uuid4().hex}")
        with _translated():
            for path in (draft, self._path(key)):
                path.parent.mkdir(exist_ok=True)
            try:
                with draft.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                yield draft
            finally:
                draft.unlink(missing_ok=True)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in {errno.ENOSPC, errno.EDQUOT}:
            raise FullError("the store's disk is full") from error
        raise UnavailableError(f"the store's folder cannot be used: {error.strerror}") from error
