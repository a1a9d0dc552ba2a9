"""The failures that only a service has, and the status code of every failure."""

from mottle.errors import InputError, MottleError, NotFoundError

MAX_MESSAGE = 1000
"""Characters. gRPC replaces a status that has a very long message with another."""


class UnavailableError(Exception):
    """Redis or the store does not answer. Trying again later will mend it."""


class FullError(Exception):
    """The store has no room."""


class LimitError(MottleError):
    """A request is past one of the operator's limits."""


class ConflictError(MottleError):
    """A request id was used before, for something else."""


_CODES = {
    NotFoundError: "NOT_FOUND",
    InputError: "INVALID_ARGUMENT",
    LimitError: "RESOURCE_EXHAUSTED",
    ConflictError: "ALREADY_EXISTS",
    MottleError: "FAILED_PRECONDITION",
    FullError: "RESOURCE_EXHAUSTED",
    MemoryError: "RESOURCE_EXHAUSTED",
    UnavailableError: "UNAVAILABLE",
}


def code_of(error: BaseException) -> str:
    """The name of the gRPC status code that reports `error`."""
    return next((code for kind, code in _CODES.items() if isinstance(error, kind)), "INTERNAL")
