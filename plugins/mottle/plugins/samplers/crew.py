"""Threads that share out short tasks with the calling thread."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


class Crew:
    """The caller is thread 0. The others start when first needed and end with the crew."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(max(1, threads - 1), "mottle-sampler")

    def run(self, work: Callable[[T, int], Iterable[None]], tasks: Sequence[T]) -> None:
        """Do `work(task, thread)` for every task. It yields wherever Ctrl-C may stop it."""
        waiting, stopped = iter(tasks), False

        def serve(thread: int) -> None:
            for task in waiting:
                for _ in work(task, thread):
                    if stopped:
                        return

        try:
            threads = range(1, min(self._threads, len(tasks)))
            helpers = [self._pool.submit(serve, thread) for thread in threads]
            serve(0)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        finally:
            stopped = True
