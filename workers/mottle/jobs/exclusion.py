"""Keeps the sweep apart from those who add references, with no help from Redis.

Each side writes a flag to the store and then looks for the other's, so at least one of them sees
the other. A flag that is not renewed lapses, and its holder then writes nothing more.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from mottle.jobs.errors import UnavailableError
from mottle.jobs.store import Store

_PATIENCE_SECONDS = 20


class Flag:
    def __init__(self, store: Store, side: str, seconds: float) -> None:
        self.key = f"flags/{side}/{uuid.uuid4().hex}"
        self._store = store
        self._seconds = seconds
        self._raised = time.time()
        store.put(self.key, b"")

    def renew(self) -> None:
        """To be called before each write that relies on the flag, and during long work."""
        now = time.time()
        if now - self._raised > self._seconds:
            raise UnavailableError("the store is too slow")
        if now - self._raised > self._seconds / 4:
            self._store.put(self.key, b"")
            self._raised = now


class Exclusion:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store = store
        self._seconds = seconds

    @contextmanager
    def adding(self) -> Iterator[Flag]:
        """Nothing that exists is swept away meanwhile."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._flag("adding") as flag:
            while self._raised("sweeping"):
                if time.monotonic() > deadline:
                    raise UnavailableError("the store is being swept")
                time.sleep(0.05)
                flag.renew()
            yield flag

    @contextmanager
    def sweeping(self) -> Iterator[Flag | None]:
        """No reference is added meanwhile. Gives way, with None, to anyone who is adding one."""
        with self._flag("sweeping") as flag:
            yield None if self._raised("adding") else flag

    @contextmanager
    def _flag(self, side: str) -> Iterator[Flag]:
        flag = Flag(self._store, side, self._seconds)
        try:
            yield flag
        finally:
            self._store.delete([flag.key])

    def _raised(self, side: str) -> bool:
        """Others respect a flag for twice as long as its holder trusts it, as clocks differ."""
        oldest = time.time() - 2 * self._seconds
        return any(entry.modified > oldest for entry in self._store.scan(f"flags/{side}/"))
