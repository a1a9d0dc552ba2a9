"""What is happening right now: leases, progress and messages. Any of it may vanish at any time."""

import threading
import time
from queue import SimpleQueue
from typing import Any, Protocol


class Board(Protocol):
    """Tables of JSON values that expire, and queues of job ids. May raise `UnavailableError`."""

    def hold(self, table: str, field: str, value: Any, seconds: float, owner: str = "") -> bool:
        """Set a field for a time, unless another owner holds it."""

    def drop(self, table: str, field: str, owner: str | None = None) -> None:
        """Remove a field, if `owner` holds it or none is named."""

    def read(self, *tables: str) -> list[dict[str, Any]]:
        """The fields of each table that have not expired."""

    def clear(self, *tables: str) -> None: ...

    def send(self, queue: str, job_id: str) -> None:
        """Ask some worker of `queue` to look at a job."""

    def backlog(self, queue: str) -> int:
        """How many messages wait in `queue`."""


class MemoryBoard:
    """The board of an embedded server, whose workers are its own threads."""

    def __init__(self) -> None:
        self.messages: SimpleQueue[str] = SimpleQueue()
        self._tables: dict[str, dict[str, tuple[str, float, Any]]] = {}
        self._lock = threading.Lock()

    def hold(self, table: str, field: str, value: Any, seconds: float, owner: str = "") -> bool:
        with self._lock:
            fields = self._tables.setdefault(table, {})
            holder, until, _ = fields.get(field, (owner, 0, None))
            if holder != owner and until > time.monotonic():
                return False
            fields[field] = (owner, time.monotonic() + seconds, value)
            return True

    def drop(self, table: str, field: str, owner: str | None = None) -> None:
        with self._lock:
            fields = self._tables.get(table, {})
            if field in fields and owner in {None, fields[field][0]}:
                del fields[field]

    def read(self, *tables: str) -> list[dict[str, Any]]:
        with self._lock:
            now = time.monotonic()
            return [
                {field: value for field, (_, until, value) in fields.items() if until > now}
                for fields in (self._tables.get(table, {}) for table in tables)
            ]

    def clear(self, *tables: str) -> None:
        with self._lock:
            for table in tables:
                self._tables.pop(table, None)

    def send(self, queue: str, job_id: str) -> None:
        self.messages.put(job_id)

    def backlog(self, queue: str) -> int:
        return self.messages.qsize()
