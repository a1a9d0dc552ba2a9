"""What an operator sees of a process: JSON logs, probes and metrics."""

import json
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mottle.errors import InputError, MottleError
from mottle.jobs.errors import FullError, UnavailableError
from mottle.jobs.settings import Settings

log = logging.getLogger(__name__)

Probe = Callable[[], str | None]
"""Returns what is wrong, if anything."""


class _Formatter(logging.Formatter):
    def __init__(self, settings: Settings, plain: bool) -> None:
        super().__init__()
        self._plain = plain
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._settings.redact(record.getMessage()),
        }
        entry |= {name: vars(record)[name] for name in ("job", "stage") if name in vars(record)}
        if record.exc_info:
            entry["traceback"] = self._settings.redact(self.formatException(record.exc_info))
        if self._plain:
            line = ": ".join(entry[name] for name in ("level", "job", "message") if entry.get(name))
            return "\n".join(
                filter(None, [line.encode("unicode_escape").decode(), entry.get("traceback")])
            )
        return json.dumps(entry)


def start_logging(settings: Settings) -> None:
    """Log as JSON. A person at a terminal gets plain lines, and only when something is wrong."""
    plain = sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings, plain))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mottle").setLevel(logging.WARNING if plain else logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warnings quote signed URLs
    logging.captureWarnings(True)


def exit_on_sigterm() -> None:
    """Until the main loop takes over: a container's first process would ignore the signal."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def repeat(chore: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """Do a chore on a thread of its own, through any failure, at most a fifth of the time."""

    def loop() -> None:
        while not stopping.is_set():
            started = time.thread_time()
            try:
                chore()
            except (UnavailableError, FullError, MottleError) as error:
                log.warning("%s", error)
            except Exception:
                log.exception("a chore failed")
            stopping.wait(max(seconds, 4 * (time.thread_time() - started)))

    threading.Thread(target=loop, daemon=True).start()


def serve_monitor(address: str | None, *, live: Probe, ready: Probe) -> None:
    """Answer /livez, /readyz and /metrics over HTTP for as long as the process lasts."""
    if address is None:
        return
    import prometheus_client

    probes = {"/livez": live, "/readyz": ready}
    host, _, port = address.rpartition(":")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = 404, b"not found\n"
            if self.path == "/metrics":
                status, body = 200, prometheus_client.generate_latest()
            elif self.path in probes:
                problem = probes[self.path]()
                status, body = 503 if problem else 200, f"{problem or 'ok'}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {address}: {error}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()


class Readiness:
    """Whether Redis and the store answered of late. A check that hangs counts as a no."""

    _SECONDS = 1.0

    def __init__(self, check: Callable[[], None], stopping: threading.Event) -> None:
        self._check = check
        self._stopping = stopping
        self._problem: str | None = "starting"
        self._checked = time.monotonic()
        repeat(self._update, self._SECONDS, stopping)

    def __call__(self) -> str | None:
        if self._stopping.is_set():
            return "stopping"
        if time.monotonic() - self._checked > 5 * self._SECONDS:
            return self._problem or "Redis or the store is slow to answer"
        return self._problem

    def _update(self) -> None:
        problem = None
        try:
            self._check()
        except (UnavailableError, FullError) as error:
            problem = str(error)
        if problem != self._problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s", problem or "ready")
        self._problem, self._checked = problem, time.monotonic()
