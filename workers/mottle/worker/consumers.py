"""The two ways in which messages reach a worker: through Celery, or within an embedded server."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty

from mottle.errors import InputError, MottleError
from mottle.jobs.backend import Backend
from mottle.jobs.board import MemoryBoard
from mottle.jobs.errors import UnavailableError
from mottle.jobs.monitoring import Readiness, repeat, serve_monitor
from mottle.jobs.records import ID
from mottle.worker.supervisor import Supervisor


@contextmanager
def embedded_worker(backend: Backend) -> Iterator[None]:
    board = backend.board
    assert isinstance(board, MemoryBoard)
    supervisor = Supervisor(backend)

    def consume() -> None:
        while not supervisor.stopping.is_set():
            with suppress(Empty):
                supervisor.take(board.messages.get(timeout=1))

    supervisor.start()
    threading.Thread(target=consume, daemon=True).start()
    try:
        yield
    finally:
        supervisor.stop(grace_seconds=0)
        supervisor.close()


def run_celery_worker(backend: Backend) -> None:
    """Consume until SIGTERM or Ctrl-C."""
    from celery.worker import state

    from mottle.jobs.broker import LOOK, RedisBoard, celery_queue

    board, settings = backend.board, backend.settings
    if not isinstance(board, RedisBoard):
        raise InputError("a worker needs MOTTLE_REDIS_URL and the MOTTLE_S3_ settings")
    supervisor = Supervisor(backend)
    own_queue = f"ping/{supervisor.name}"

    def look(job_id: str) -> None:
        supervisor.pulse = time.monotonic()
        if ID.fullmatch(job_id):
            supervisor.take(job_id)

    def ping() -> None:
        """Send an idle consumer an empty message, by the same way as any other."""
        if time.monotonic() - supervisor.pulse > settings.lease_seconds / 2:
            try:
                board.send(own_queue, "")
            except UnavailableError:
                supervisor.pulse = time.monotonic()  # a restart would not bring Redis back

    def live() -> str | None:
        silence = time.monotonic() - supervisor.pulse
        stuck = silence > 3 * settings.lease_seconds and not supervisor.stopping.is_set()
        return f"no message consumed for {silence:.0f} seconds" if stuck else None

    def stop(*_: object) -> None:
        supervisor.stop(settings.grace_seconds)
        state.should_stop = 0

    board.celery.set_default()
    board.celery.task(name=LOOK)(look)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        supervisor.start()
        ready = Readiness(backend.check, supervisor.stopping)
        serve_monitor(settings.monitor_listen, live=live, ready=ready)
        repeat(ping, settings.lease_seconds / 4, supervisor.stopping)
        # The solo pool takes no message while `look` blocks, which it does until a slot is free.
        # Unlike Celery's `Worker`, its controller leaves the logs and the signals alone.
        board.celery.WorkController(
            hostname=supervisor.name,
            queues=[celery_queue(settings.queue), celery_queue(own_queue)],
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
        if not supervisor.stopping.is_set():
            raise MottleError("Celery stopped consuming; the log has the cause")
    finally:
        supervisor.stop(settings.grace_seconds)
        supervisor.close()
