"""The process in which plans and plugins run. It answers one `Child`, and never calls Redis."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from mottle import registry, tasks
from mottle.errors import MottleError
from mottle.jobs.backend import Backend
from mottle.jobs.errors import FullError, UnavailableError, code_of
from mottle.jobs.monitoring import start_logging
from mottle.jobs.pieces import LostError
from mottle.jobs.records import Job
from mottle.jobs.settings import Settings
from mottle.worker.child import Verdict
from mottle.worker.replay import Replay

log = logging.getLogger("mottle.worker")

_REPLAYS = 8
"""How many jobs' plans are kept, to be continued without being replayed from the start."""
_REPLAY_SECONDS = 300
"""A plan that is left alone for longer gives way to the next, as a large one takes much memory."""
_REPORT_SECONDS = 0.05


class Service:
    """Each public method is a request that the parent can make."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._backend = Backend(settings)
        self._replays: dict[str, Replay] = {}
        self._sending = threading.Lock()
        self._reported = 0.0
        self._plugins = registry.catalogue()  # which also imports them before a job needs them

    def catalogue(self) -> list[dict[str, Any]]:
        return [asdict(plugin) for plugin in self._plugins]

    def look(self, job: dict[str, Any], leased: list[str]) -> object:
        id = job["id"]
        replay = self._replays.pop(id, None) or Replay(self._backend, Job(**job))
        step = replay.next_step(set(leased))
        oldest = time.monotonic() - _REPLAY_SECONDS
        kept = [(each, other) for each, other in self._replays.items() if other.looked > oldest]
        self._replays = dict([*kept, (id, replay)][-_REPLAYS:])
        return step

    def run(self, job: dict[str, Any], key: str, threads: int) -> object:
        replay = self._replays.pop(job["id"])  # a failure may leave it stale
        if outcome := replay.run(key, threads, self._report):
            return outcome.model_dump(mode="json")
        self._replays[job["id"]] = replay
        return None

    def _answer(self, method: str, arguments: dict[str, Any]) -> None:
        try:
            self._send({"result": getattr(self, method)(**arguments)})
        except Exception as error:
            verdict, cause = _judge(error)
            if verdict == "retry" or error.__cause__:
                log.warning(cause, exc_info=True, extra={"job": arguments.get("job", {}).get("id")})
            self._send({"setback": [verdict, code_of(error), cause]})

    def _report(self, fraction: float) -> None:
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            self._send({"fraction": float(fraction)})

    def _send(self, message: dict[str, Any]) -> None:
        with self._sending:
            self._connection.send_bytes(json.dumps(message).encode())


def _judge(error: Exception) -> tuple[Verdict, str]:
    if isinstance(error, UnavailableError):
        return "wait", str(error)
    if isinstance(error, LostError | FullError):
        return "retry", str(error)
    if isinstance(error, MottleError):
        return "fail", str(error)
    return "retry", f"{type(error).__name__}: {error}"


def _listen(connection: Connection, deliver: Callable[[Any], None]) -> None:
    """Pass requests on, and end this process as soon as its parent is gone."""
    try:
        while True:
            deliver(json.loads(connection.recv_bytes()))
    except (EOFError, OSError):
        os._exit(0)


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(connection, requests.put), daemon=True).start()
    settings = Settings(**requests.get())
    start_logging(settings)
    registry.restrict(settings.allowed_models)
    service = Service(connection, settings)
    unloaded = list(tasks.MODULES)
    while True:
        while unloaded and requests.empty():  # imports are done while no job waits for them
            tasks.find(unloaded.pop(0))
        service._answer(*requests.get())


if __name__ == "__main__":
    main()
