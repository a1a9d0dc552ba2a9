"""A process that runs steps, as its parent sees it: one that may hang, crash or have to die."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Literal

from pydantic import SecretStr

from mottle.jobs.lifecycle import Failure
from mottle.jobs.settings import Settings

Verdict = Literal["fail", "retry", "wait", "stop"]
"""What follows from a setback: the job fails, the step has another of its attempts, the step
waits for an outage to end, or nothing, as the work was called off."""

_TICK_SECONDS = 0.2
_START_SECONDS = 120


class SetbackError(Exception):
    def __init__(self, verdict: Verdict, code: str, cause: str) -> None:
        super().__init__(cause)
        self.verdict = verdict
        self.failure = Failure(code, cause)


class Child:
    """Messages both ways are JSON. A process that has been lost is replaced at once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start()

    def call(self, method: str, go_on: Callable[[float], bool], **arguments: Any) -> Any:
        """Make a request. `go_on` is given the fraction done, five times a second."""
        if self._process.poll() is not None:
            self._restart()
        try:
            self._connection.send_bytes(json.dumps([method, arguments]).encode())
            reply = self._await_reply(go_on)
        except (EOFError, OSError):
            raise SetbackError("retry", "INTERNAL", _obituary(self._restart())) from None
        except BaseException:
            self._restart()
            raise
        if "setback" in reply:
            raise SetbackError(*reply["setback"])
        return reply["result"]

    def close(self) -> int:
        """End the process, and any that its plugins started. Returns its exit status."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._connection.close()
        return self._process.wait()

    def _await_reply(self, go_on: Callable[[float], bool]) -> dict[str, Any]:
        """Silence is counted in ticks, so a machine that was suspended has not hung."""
        fraction, silence, asked = 0.0, 0.0, time.monotonic()
        while True:
            if self._connection.poll(_TICK_SECONDS):
                reply: dict[str, Any] = json.loads(self._connection.recv_bytes())
                self._patience = self._settings.stall_seconds
                if "fraction" not in reply:
                    return reply
                fraction, silence = reply["fraction"], 0.0
            elif (silence := silence + _TICK_SECONDS) > self._patience:
                cause = f"it made no progress for {self._patience:g} seconds"
                raise SetbackError("retry", "DEADLINE_EXCEEDED", cause)
            if time.monotonic() - asked >= _TICK_SECONDS:
                if not go_on(fraction):
                    raise SetbackError("stop", "CANCELLED", "called off")
                asked = time.monotonic()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        threads = str(self._settings.threads)
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), threads)
        limits["OPENBLAS_NUM_THREADS"] = "1"  # steps hold it to one, so a pool would only idle
        inherited = {name: value for name, value in os.environ.items() if name != "MOTTLE_TOKEN"}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mottle.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                env=limits | inherited,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self._connection = Connection(ours.detach())
        self._patience = max(self._settings.stall_seconds, _START_SECONDS)
        values = self._settings.model_dump(exclude={"token"})
        with suppress(OSError):  # the next call reports its death
            self._connection.send_bytes(json.dumps(values, default=_reveal).encode())

    def _restart(self) -> int:
        status = self.close()
        self._start()
        return status


def _reveal(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _obituary(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"its process crashed ({signal.strsignal(-status)}){hint}"
