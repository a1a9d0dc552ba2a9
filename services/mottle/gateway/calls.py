"""What every call passes through: the token, the status code of a failure, and the metrics."""

import asyncio
import functools
import hmac
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import grpc
from prometheus_client import Counter, Histogram

from mottle.jobs.errors import MAX_MESSAGE, code_of
from mottle.jobs.settings import Settings

log = logging.getLogger(__name__)

S = TypeVar("S")
Request = TypeVar("Request")
Response = TypeVar("Response")
Context = grpc.aio.ServicerContext[Any, Any]

_CALLS = Counter("mottle_calls", "Calls that have ended", ["method", "code"])
_SECONDS = Histogram("mottle_call_seconds", "The length of calls", ["method"])
_OPEN = "/grpc.health.v1.Health/"


def blocking(
    method: Callable[[S, Request], Response],
) -> Callable[[S, Request, Context], Coroutine[Any, Any, Response]]:
    """Serve a unary call on a thread, as the store and Redis are never called on the event loop."""

    @functools.wraps(method)
    async def handler(self: S, request: Request, context: Context) -> Response:
        return await asyncio.to_thread(method, self, request)

    return handler


class Guard(grpc.aio.ServerInterceptor):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        handler, method = await continuation(handler_call_details), handler_call_details.method
        if handler is None or method.startswith(_OPEN):
            return handler
        shapes = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
        shape = next(shape for shape in shapes if getattr(handler, shape))
        serve = getattr(handler, shape)

        async def single(request: Any, context: Context) -> Any:
            async with self._guarded(method, context):
                return await serve(request, context)

        async def stream(request: Any, context: Context) -> None:
            async with self._guarded(method, context):
                async for response in serve(request, context):
                    await context.write(response)

        return handler._replace(**{shape: stream if handler.response_streaming else single})

    @asynccontextmanager
    async def _guarded(self, method: str, context: Context) -> AsyncIterator[None]:
        started, code = time.monotonic(), "CANCELLED"
        name = method.rpartition("/")[2]
        try:
            if self._admits(context):
                yield
                code = "OK"
                return
            code, message = "UNAUTHENTICATED", "the token is missing or wrong"
        except Exception as error:
            code, message = code_of(error), self._settings.redact(str(error))
            if context.done():
                code = "CANCELLED"
                return
            if code == "INTERNAL":
                log.exception("%s failed", name)
                message = f"the gateway failed with {type(error).__name__}; see its log"
        finally:
            _CALLS.labels(name, code).inc()
            _SECONDS.labels(name).observe(time.monotonic() - started)
        await context.abort(grpc.StatusCode[code], message[:MAX_MESSAGE])

    def _admits(self, context: Context) -> bool:
        if self._settings.token is None:
            return True
        given = dict(context.invocation_metadata() or ()).get("authorization", "")
        expected = f"Bearer {self._settings.token.get_secret_value()}"
        return hmac.compare_digest(str(given).encode(), expected.encode())
