"""What every gateway does in the background. Any number of them may do it at once."""

import threading
import time
from collections.abc import Iterator

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mottle.jobs.backend import Backend
from mottle.jobs.catalog import SWEEP_REQUESTS
from mottle.jobs.lifecycle import State
from mottle.jobs.monitoring import repeat
from mottle.jobs.settings import DEFAULT_QUEUE
from mottle.jobs.sweep import sweep

_SWEEP_SECONDS = 3600

_GAUGES = {
    "mottle_queue_depth": "Steps that are ready and wait for a worker",
    "mottle_running_steps": "Steps that workers are running",
    "mottle_queued_jobs": "Jobs that no worker has begun",
    "mottle_running_jobs": "Jobs that have been begun and are not done",
    "mottle_workers": "Live workers",
}


class Upkeep(Collector):
    def __init__(self, backend: Backend, stopping: threading.Event) -> None:
        self._backend = backend
        self._swept = time.monotonic()
        self._figures: dict[str, tuple[int, ...]] = {}
        REGISTRY.register(self)
        seconds = backend.settings.lease_seconds / 10
        repeat(self._reconcile, seconds, stopping)
        repeat(self._sweep, seconds, stopping)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for index, (name, summary) in enumerate(_GAUGES.items()):
            gauge = GaugeMetricFamily(name, summary, labels=["queue"])
            for queue, figures in self._figures.items():
                gauge.add_metric([queue], figures[index])
            yield gauge

    def _reconcile(self) -> None:
        statuses = self._backend.jobs.reconcile()
        pools = (entry.key.removeprefix("pools/") for entry in self._backend.store.scan("pools/"))
        queues = sorted({*pools, *(status.job.queue for status in statuses), DEFAULT_QUEUE})
        present = self._backend.board.read(*(f"workers/{queue}" for queue in queues))
        figures = {}
        for queue, workers in zip(queues, present, strict=True):
            jobs = [status for status in statuses if status.job.queue == queue]
            figures[queue] = (
                sum(status.waiting for status in jobs),
                sum(status.running for status in jobs),
                sum(status.state is State.QUEUED for status in jobs),
                sum(status.state is State.RUNNING for status in jobs),
                len(workers),
            )
        self._figures = dict(figures)

    def _sweep(self) -> None:
        store = self._backend.store
        due = time.monotonic() - self._swept > _SWEEP_SECONDS or any(store.scan(SWEEP_REQUESTS))
        if due and sweep(store, self._backend.exclusion):
            self._swept = time.monotonic()
