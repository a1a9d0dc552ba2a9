"""Progress, as the library and the client both report it."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    stage: str
    fraction: float
    """The share of the stage that is done, from 0 to 1."""


Watcher = Callable[[Progress], None]
