"""Follow jobs for any number of callers, at a bounded cost to the gateway and the store."""

import asyncio
import math
import random
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from prometheus_client import Gauge

from mottle.jobs.errors import UnavailableError
from mottle.jobs.lifecycle import Jobs, Status

# Both are for all watchers together: the more there are, the longer each waits.
_POLLS_A_SECOND = 100
_UPDATES_A_SECOND = 500
_LATENESS = 0.01
"""The share of the time that a caller has waited so far by which news may be late."""

_WATCHERS = Gauge("mottle_watchers", "Calls that are watching or waiting for a job")


@dataclass
class _Feed:
    """The latest of one job, which its watchers share."""

    status: Status
    polled: float


class Watchers:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._feeds: WeakValueDictionary[str, _Feed] = WeakValueDictionary()
        self._count = 0
        _WATCHERS.set_function(lambda: self._count)

    async def follow(self, status: Status) -> AsyncGenerator[Status, None]:
        """`status`, and then each change in its job, through any outage, until it is over."""
        started = time.monotonic()
        feed = self._feeds.setdefault(status.job.id, _Feed(status, started))
        feed.status = status
        self._count += 1
        try:
            yield status
            while not status.outcome:
                patience = min(1, _LATENESS * (time.monotonic() - started))
                crowd = self._count / _UPDATES_A_SECOND * random.uniform(0.5, 1.5)
                await asyncio.sleep(max(1 / _POLLS_A_SECOND, patience, crowd))
                await self._refresh(feed)
                if feed.status != status:
                    yield (status := feed.status)
        finally:
            self._count -= 1

    async def _refresh(self, feed: _Feed) -> None:
        if time.monotonic() - feed.polled < len(self._feeds) / _POLLS_A_SECOND:
            return
        feed.polled = math.inf  # no second poll while this one lasts, however slow the store is
        try:
            feed.status = await asyncio.to_thread(self._jobs.glance, feed.status.job)
        except UnavailableError as error:
            feed.status = replace(feed.status, obstacle=str(error))
        finally:
            feed.polled = time.monotonic()
