"""Files of any size, kept as runs of small objects, so that no transfer or buffer is large."""

import io
import uuid
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import accumulate
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from mottle.corpus import File
from mottle.errors import MottleError
from mottle.jobs.store import Store

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

PIECE_BYTES = 8 * 2**20


class Piece(NamedTuple):
    key: str
    size: int


class StoredFile(NamedTuple):
    name: str
    sha256: str
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)


class LostError(MottleError):
    """A piece is no longer in the store."""

    def __init__(self, key: str) -> None:
        super().__init__(f"{key} is gone from the store")
        self.key = key


class Source:
    """Opens stored files for code that cannot tell a failing store from a damaged file."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._trouble: Exception | None = None
        self._fetch_input = lru_cache(1)(self._fetch)  # readers open a file to sniff, then to read

    def open(self, pieces: Sequence[Piece]) -> IO[bytes]:
        """A seekable stream that fetches a piece when it is first read from."""
        return io.BufferedReader(_Reader(self._fetch, pieces))

    def file(self, stored: StoredFile) -> File:
        return File(stored.name, stored.size, partial(self._open_input, stored), stored.sha256)

    @contextmanager
    def vouched(self) -> Iterator[None]:
        """Raise any failure of the store, even one that a reader took for an image to skip."""
        self._trouble = None
        try:
            yield
        finally:
            if self._trouble:
                raise self._trouble

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Remember a failure for `vouched`."""
        try:
            yield
        except Exception as error:
            self._trouble = error
            raise

    def _open_input(self, stored: StoredFile) -> IO[bytes]:
        return io.BufferedReader(_Reader(self._fetch_input, stored.pieces))

    def _fetch(self, piece: Piece) -> bytes:
        with self.watched():
            content = self._store.get(piece.key)
            if content is None or len(content) != piece.size:
                raise LostError(piece.key)
            return content


def write_pieces(
    store: Store, prefix: str, write: Callable[[IO[bytes]], object]
) -> tuple[Piece, ...]:
    """Store what `write` writes, under new keys: a second attempt never disturbs a reader."""
    writer = _Writer(store, f"{prefix}/{uuid.uuid4().hex}")
    write(cast(IO[bytes], writer))
    writer.store_pending()
    return tuple(writer.pieces)


class _Reader(io.RawIOBase):
    def __init__(self, fetch: Callable[[Piece], bytes], pieces: Sequence[Piece]) -> None:
        self._fetch = fetch
        self._pieces = pieces
        self._starts = [0, *accumulate(piece.size for piece in pieces)]
        self._position = 0
        self._held: dict[int, bytes] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._starts[-1])[whence]
        if position < 0:
            raise OSError("cannot seek to before the start")
        self._position = position
        return position

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(PIECE_BYTES), b""))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        part = self._take(len(target))
        target[: len(part)] = part
        return len(part)

    def _take(self, limit: int) -> memoryview:
        if self._position >= self._starts[-1]:
            return memoryview(b"")
        index = bisect_right(self._starts, self._position) - 1
        part = memoryview(self._piece(index))[self._position - self._starts[index] :][:limit]
        self._position += len(part)
        return part

    def _piece(self, index: int) -> bytes:
        """Two pieces are held, as zip and video readers go back and forth to an index."""
        content = self._held.pop(index, None) or self._fetch(self._pieces[index])
        self._held = dict([*self._held.items(), (index, content)][-2:])
        return content


class _Writer(io.RawIOBase):
    def __init__(self, store: Store, stem: str) -> None:
        self.pieces: list[Piece] = []
        self._store = store
        self._stem = stem
        self._pending = io.BytesIO()

    def write(self, content: "ReadableBuffer") -> int:
        rest = whole = memoryview(content).cast("B")
        while rest:
            rest = rest[self._pending.write(rest[: PIECE_BYTES - self._pending.tell()]) :]
            if self._pending.tell() == PIECE_BYTES:
                self.store_pending()
        return len(whole)

    def store_pending(self) -> None:
        content, self._pending = self._pending.getvalue(), io.BytesIO()
        if content:
            piece = Piece(f"{self._stem}.{len(self.pieces)}", len(content))
            self._store.put(piece.key, content)
            self.pieces.append(piece)
