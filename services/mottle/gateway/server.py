"""The gRPC server."""

import asyncio
import signal
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
from google.longrunning import operations_pb2_grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from mottle import registry, tasks
from mottle.client.channel import KEEPALIVE, is_loopback
from mottle.errors import InputError
from mottle.gateway.calls import Guard
from mottle.gateway.operations import JobService
from mottle.gateway.search import SearchService
from mottle.gateway.storage import StorageService
from mottle.gateway.upkeep import Upkeep
from mottle.jobs.backend import Backend
from mottle.jobs.errors import FullError, UnavailableError
from mottle.jobs.monitoring import Readiness, serve_monitor
from mottle.jobs.pieces import PIECE_BYTES
from mottle.jobs.settings import Settings
from mottle.v1 import jobs_pb2_grpc, search_pb2_grpc, storage_pb2_grpc
from mottle.worker.consumers import embedded_worker

_SERVICES = [
    "mottle.v1.JobService",
    "mottle.v1.SearchService",
    "mottle.v1.StorageService",
    "google.longrunning.Operations",
]
_THREADS = 32
_MIN_TOKEN_LENGTH = 16
_DRAIN_SECONDS = 1
"""Calls that take longer are cut off at shutdown, and clients take them to another gateway."""


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. `announce` is given the address, once calls are taken."""
    credentials = _credentials(settings)
    registry.restrict(settings.allowed_models)  # a search runs its index's text extractor
    backend = Backend(settings)
    try:
        backend.store.check()
    except (UnavailableError, FullError) as error:
        if settings.embedded:
            raise InputError(f"{settings.store_folder}: {error}") from None
    asyncio.run(_serve(backend, credentials, announce))


async def _serve(
    backend: Backend, credentials: grpc.ServerCredentials | None, announce: Callable[[str], None]
) -> None:
    settings, stopping = backend.settings, threading.Event()
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    server, healthy = _build(backend, stopping)
    try:
        if credentials:
            port = server.add_secure_port(settings.listen, credentials)
        else:
            port = server.add_insecure_port(settings.listen)
    except RuntimeError:
        raise InputError(f"cannot listen on {settings.listen}; is it in use?") from None
    beat = time.monotonic()

    def live() -> str | None:
        return "the event loop is stuck" if time.monotonic() - beat > 30 else None

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopping.set)
    threading.Thread(target=_import_tasks, daemon=True).start()
    with ExitStack() as stack:
        if settings.embedded:
            stack.enter_context(embedded_worker(backend))
        ready = Readiness(backend.check, stopping)
        Upkeep(backend, stopping)
        await server.start()
        serve_monitor(settings.monitor_listen, live=live, ready=ready)
        announce(f"{settings.listen.rpartition(':')[0]}:{port}")
        statuses = health_pb2.HealthCheckResponse
        while not stopping.is_set():
            for name in ("", *_SERVICES):
                await healthy.set(name, statuses.NOT_SERVING if ready() else statuses.SERVING)
            beat = time.monotonic()
            await asyncio.sleep(0.2)
        await healthy.enter_graceful_shutdown()
        await server.stop(_DRAIN_SECONDS)


def _import_tasks() -> None:
    """Spare the first caller the wait."""
    for name in tasks.MODULES:
        tasks.find(name)


def _build(
    backend: Backend, stopping: threading.Event
) -> tuple[grpc.aio.Server, health.aio.HealthServicer]:
    server = grpc.aio.server(
        interceptors=[Guard(backend.settings)],
        options=[
            *KEEPALIVE,
            ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
            ("grpc.max_receive_message_length", PIECE_BYTES + 2**16),
            ("grpc.so_reuseport", 0),  # or a second server would share the port unnoticed
        ],
    )
    jobs, healthy = JobService(backend), health.aio.HealthServicer()
    storage_pb2_grpc.add_StorageServiceServicer_to_server(StorageService(backend), server)
    search_pb2_grpc.add_SearchServiceServicer_to_server(SearchService(backend, stopping), server)
    jobs_pb2_grpc.add_JobServiceServicer_to_server(jobs, server)
    operations_pb2_grpc.add_OperationsServicer_to_server(jobs, server)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    names = [*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    return server, healthy


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    token = settings.token.get_secret_value() if settings.token else None
    if not is_loopback(settings.listen) and not (token and settings.tls_cert):
        raise InputError(
            f"to listen on {settings.listen}, set MOTTLE_TOKEN, MOTTLE_TLS_CERT and MOTTLE_TLS_KEY"
        )
    if token is not None and (len(token) < _MIN_TOKEN_LENGTH or not token.isascii()):
        raise InputError(f"MOTTLE_TOKEN: should be at least {_MIN_TOKEN_LENGTH} ASCII characters")
    if not (settings.tls_cert and settings.tls_key):
        return None
    pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except ssl.SSLError:
        raise InputError("MOTTLE_TLS_CERT and MOTTLE_TLS_KEY are not a matching PEM pair") from None
    return grpc.ssl_server_credentials([pair])
