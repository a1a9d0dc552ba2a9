"""Work as a plan of deterministic steps, which the library and the workers both carry out.

A plan is a generator. It yields a batch of independent steps, and is resumed once all of their
outputs exist. Between yields it does nothing costly and reads only notes, so a worker can replay
it to find the first missing output. It returns the steps whose files make up the result.
"""

import hashlib
import json
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

import mottle
from mottle.bundle import Bundle


class Context(Protocol):
    """What a running step may ask of whoever runs it."""

    @property
    def threads(self) -> int:
        """How many threads the step may use. Its output must not depend on this."""

    def load(self, step: "Step") -> AbstractContextManager[Bundle]:
        """Open the output of an earlier step."""

    def advance(self, fraction: float) -> None:
        """Report the share of this step that is done; raises if the work is to stop.

        Cheap, safe from any thread, and to be called several times a second.
        """

    def checkpoint(self, snapshot: Callable[[], Bundle]) -> None:
        """Offer the step's state. `snapshot` is called only when a checkpoint is due."""

    def resume(self) -> Bundle | None:
        """The last checkpoint of an interrupted attempt at this step, if there is one."""


@dataclass(frozen=True)
class Portion:
    """A context for the part of a step that lies between two shares of its progress."""

    whole: Context
    start: float
    end: float
    resumable: bool = False
    """This part owns the step's checkpoint. At most one may."""

    @property
    def threads(self) -> int:
        return self.whole.threads

    def load(self, step: "Step") -> AbstractContextManager[Bundle]:
        return self.whole.load(step)

    def advance(self, fraction: float) -> None:
        self.whole.advance(self.start + fraction * (self.end - self.start))

    def checkpoint(self, snapshot: Callable[[], Bundle]) -> None:
        if self.resumable:
            self.whole.checkpoint(snapshot)

    def resume(self) -> Bundle | None:
        return self.whole.resume() if self.resumable else None


@dataclass(frozen=True)
class Step:
    stage: str
    """What progress bars and timings call it: `extract`, `fit`, `label` and so on."""
    key: str
    """A digest of everything that the output depends on."""
    run: Callable[[Context], Bundle]
    plugins: tuple[str, ...] = ()
    """The plugins that it calls, as `prior gaussian`, to name if it hangs or crashes."""
    cache: bool = False
    """Other jobs on the same corpus may want the output, so a service keeps it."""
    costly: bool = False
    """The output takes so long to make that the library keeps it between runs too."""

    def execute(self, context: Context) -> Bundle:
        """Run the step, and note the seconds that it took and where its files go."""
        started = time.perf_counter()
        output = self.run(context)
        account = {
            "seconds": time.perf_counter() - started,
            "outputs": sorted({name.partition("/")[0] for name in output.files}),
        }
        return replace(output, note=output.note | account)


Notes = Callable[[Step], dict[str, Any]]
"""Looks up the note of a finished step."""

Plan = Generator[Sequence[Step], None, Sequence[Step]]


def key_of(*inputs: object) -> str:
    """Digest a step's inputs: JSON values, among them the keys of the steps that it reads."""
    return hashlib.sha256(json.dumps([mottle.__version__, inputs]).encode()).hexdigest()


def reproducible_arithmetic() -> AbstractContextManager[object]:
    """Keep BLAS on one thread while steps run, as its sums vary with its thread count.

    Steps spread fixed chunks over their own threads instead.
    """
    limit: AbstractContextManager[object] = threadpool_limits(limits=1)
    return limit
