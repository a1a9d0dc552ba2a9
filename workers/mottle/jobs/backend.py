"""The store and the board that the settings call for, and what is built on them."""

from functools import cached_property

from mottle.jobs.board import Board, MemoryBoard
from mottle.jobs.catalog import Catalog
from mottle.jobs.exclusion import Exclusion
from mottle.jobs.lifecycle import Jobs
from mottle.jobs.settings import Settings
from mottle.jobs.store import FolderStore, Store


class Backend:
    """Nothing is contacted until it is used, so a process may start before Redis and the store."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = _open_store(settings)
        self.catalog = Catalog(self.store)
        self.exclusion = Exclusion(self.store, max(settings.lease_seconds, 5))

    @cached_property
    def board(self) -> Board:
        if self.settings.redis_url is None:
            return MemoryBoard()
        from mottle.jobs.broker import RedisBoard

        return RedisBoard(self.settings.redis_url.get_secret_value())

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self.store, self.board, self.settings)

    def check(self) -> None:
        """Raise `UnavailableError` unless the store and the board both answer."""
        self.store.check()
        self.board.read("workers")


def _open_store(settings: Settings) -> Store:
    if settings.embedded:
        return FolderStore(settings.store_folder.absolute())
    from mottle.jobs.s3 import S3Store

    return S3Store(settings)
