"""The connection to a service: TLS, the token, retries, and errors as Mottle's own."""

import ipaddress
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import grpc

from mottle.errors import InputError, MottleError, NotFoundError
from mottle.result import StrPath

T = TypeVar("T")

DEFAULT_ADDRESS = "127.0.0.1:50051"
KEEPALIVE = [
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_CUT_OFF = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED}


class ServiceError(MottleError):
    """A call or a job failed, for a reason other than its input."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code
        """The name of the gRPC status code."""


def error_for(code: int, message: str) -> MottleError:
    name = _CODES[code].name
    kind = {"INVALID_ARGUMENT": InputError, "NOT_FOUND": NotFoundError}.get(name)
    return kind(message) if kind else ServiceError(message, name)


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Connection:
    def __init__(
        self, address: str | None, token: str | None, ca: StrPath | None, patience: float
    ) -> None:
        self.address = address or os.environ.get("MOTTLE_SERVER") or DEFAULT_ADDRESS
        host, _, port = self.address.rpartition(":")
        if not host or "/" in host or not port.isdigit():
            raise InputError(f"the server's address should be HOST:PORT, got {self.address!r}")
        token = (token or os.environ.get("MOTTLE_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token should be printable ASCII")
        ca = ca or os.environ.get("MOTTLE_TLS_CA")
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._patience = patience
        self._reached = False
        options = [
            *KEEPALIVE,
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.max_receive_message_length", 128 * 2**20),
            ("grpc.enable_retries", 0),  # they would keep a copy of what is uploaded
        ]
        if is_loopback(self.address):
            options.append(("grpc.enable_http_proxy", 0))
        if ca or not is_loopback(self.address):
            roots = grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None)
            self.channel = grpc.secure_channel(self.address, roots, options)
        else:
            self.channel = grpc.insecure_channel(self.address, options)

    def call(self, method: Callable[..., T], request: Any) -> T:
        return self.persist(lambda: method(request, metadata=self.metadata))

    def persist(self, attempt: Callable[[], T]) -> T:
        """Repeat `attempt`, which must be safe to repeat, while the service is away.

        A service that has never answered gets no second try: its address is probably wrong.
        """
        deadline, pause = None, 0.05
        while True:
            started = time.monotonic()
            try:
                result = attempt()
            except grpc.RpcError as error:
                code, details = error.code(), error.details() or ""
            else:
                self._reached = True
                return result
            if code not in _CUT_OFF:
                raise error_for(code.value[0], details)
            if deadline is None or time.monotonic() - started > self._patience / 2:
                deadline = time.monotonic() + self._patience
            if not self._reached or time.monotonic() > deadline:
                raise ServiceError(
                    f"the service at {self.address} is unavailable: {details}", code.name
                )
            time.sleep(pause)
            pause = min(2 * pause, 1)
