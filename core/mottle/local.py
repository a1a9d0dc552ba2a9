"""Carry out a plan in this process."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mottle import cache, tasks
from mottle.bundle import Bundle
from mottle.errors import InputError
from mottle.parallel import available_threads
from mottle.progress import Progress, Watcher
from mottle.result import Result, StrPath, check_destination
from mottle.steps import Step, reproducible_arithmetic

_PROGRESS_SECONDS = 0.1


def run(
    request: tasks.Request[Any],
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Watcher | None = None,
) -> Result:
    """Run `request`. Step outputs pass through a temporary folder, so memory stays bounded."""
    if threads is not None and threads < 1:
        raise InputError(f"option threads: should be greater than or equal to 1, got {threads}")
    check_destination(out, overwrite=overwrite)
    with tempfile.TemporaryDirectory(prefix="mottle-", ignore_cleanup_errors=True) as scratch:
        runner = _Runner(Path(scratch), threads or available_threads(), progress)
        plan = tasks.plan(request, lambda step: runner.notes[step.key])
        try:
            while True:
                runner.run(next(plan))
        except StopIteration as end:
            return Result.write(runner.files(end.value), out, overwrite=overwrite)


class _Runner:
    def __init__(self, scratch: Path, threads: int, watcher: Watcher | None) -> None:
        self.scratch, self.threads, self.watcher = scratch, threads, watcher
        self.notes: dict[str, dict[str, Any]] = {}
        self.stopping = threading.Event()

    def run(self, batch: Sequence[Step]) -> None:
        """Run the steps on other threads, which leaves this one free to take Ctrl-C."""
        if not batch:
            return
        contexts = [_Context(self, max(1, self.threads // len(batch))) for _ in batch]
        pool = ThreadPoolExecutor(self.threads)
        try:
            with reproducible_arithmetic():
                pending = set(map(pool.submit, [self._execute] * len(batch), batch, contexts))
                while pending:
                    done, pending = wait(pending, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if self.watcher:
                        fraction = sum(context.fraction for context in contexts) / len(batch)
                        self.watcher(Progress(batch[0].stage, fraction))
        except BaseException:
            self.stopping.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _execute(self, step: Step, context: "_Context") -> None:
        path = self.scratch / step.key
        if step.costly and cache.fetch(step.key, path):
            with self.load(step) as output:
                self.notes[step.key] = output.note | {"seconds": 0.0}
        else:
            output = step.execute(context)
            context.advance(1.0)
            with path.open("wb") as stream:
                output.write(stream)
            self.notes[step.key] = output.note
            if step.costly:
                cache.keep(step.key, path)
        context.fraction = 1.0

    @contextmanager
    def load(self, step: Step) -> Iterator[Bundle]:
        with (self.scratch / step.key).open("rb") as stream:
            yield Bundle.read(stream)

    def files(self, steps: Sequence[Step]) -> Iterator[tuple[str, bytes]]:
        for step in steps:
            with self.load(step) as output:
                yield from output.files.items()


@dataclass
class _Context:
    """A run in this process dies with it, so it keeps no checkpoints."""

    runner: _Runner
    threads: int
    fraction: float = 0.0

    @contextmanager
    def load(self, step: Step) -> Iterator[Bundle]:
        with self.runner.load(step) as output:
            yield output

    def advance(self, fraction: float) -> None:
        if self.runner.stopping.is_set():
            raise CancelledError
        self.fraction = fraction

    def checkpoint(self, snapshot: Callable[[], Bundle]) -> None:
        pass

    def resume(self) -> Bundle | None:
        return None
