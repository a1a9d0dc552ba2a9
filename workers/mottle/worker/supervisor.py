"""A worker: takes messages, leases steps and sees them through its child processes."""

import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from queue import Empty, LifoQueue

from prometheus_client import Counter, Gauge

from mottle.errors import MottleError
from mottle.jobs.backend import Backend
from mottle.jobs.errors import FullError, UnavailableError
from mottle.jobs.lifecycle import PLAN, Lease, Ready
from mottle.jobs.monitoring import repeat
from mottle.jobs.records import Job, Outcome, Pool
from mottle.worker.child import Child, SetbackError

log = logging.getLogger(__name__)

_DEFAULT_SLOTS = 8

_STEPS = Counter("mottle_steps", "Attempts at steps", ["stage", "result"])
_SECONDS = Counter("mottle_step_seconds", "Time spent on steps", ["stage"])
_BUSY = Gauge("mottle_busy_slots", "Slots of this worker that are at work")


class Supervisor:
    def __init__(self, backend: Backend) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
        self.stopping = threading.Event()
        self.pulse = time.monotonic()
        """When the consumer was last seen to take a message, or to wait for a slot."""
        self._backend = backend
        self._settings = settings = backend.settings
        self._jobs = backend.jobs
        self._slots = settings.slots or min(settings.threads, _DEFAULT_SLOTS)
        self._children = [Child(settings) for _ in range(self._slots)]
        self._idle: LifoQueue[Child] = LifoQueue()
        self._deadline = float("inf")
        self._advertised = False
        for child in self._children:
            try:
                plugins = child.call("catalogue", lambda _: True)
            except SetbackError as setback:
                raise MottleError(f"the plugins cannot be listed: {setback}") from None
            self._idle.put(child)
        self._pool = Pool(queue=settings.queue, plugins=plugins)
        _BUSY.set_function(lambda: self._slots - self._idle.qsize())

    def start(self) -> None:
        """Make this worker known, and keep it so."""
        with suppress(UnavailableError, FullError):
            self._announce()
        repeat(self._announce, min(2, self._settings.lease_seconds / 4), self.stopping)

    def take(self, job_id: str) -> None:
        """Act on a message, and return once there is a slot for the next."""
        child = self._idle.get()
        threading.Thread(target=self._occupy, args=(child, job_id), daemon=True).start()
        while not self.stopping.is_set():
            self.pulse = time.monotonic()
            with suppress(Empty):
                return self._idle.put(self._idle.get(timeout=0.2))
        return None

    def stop(self, grace_seconds: float) -> None:
        """Begin nothing more, and hand back the steps that are not done in `grace_seconds`."""
        self._deadline = min(self._deadline, time.monotonic() + grace_seconds)
        self.stopping.set()

    def close(self) -> None:
        """After `stop`, wait for the slots."""
        with suppress(UnavailableError):
            self._backend.board.drop(f"workers/{self._settings.queue}", self.name)
        with suppress(Empty):
            for _ in self._children:
                self._idle.get(timeout=max(0, self._deadline - time.monotonic()) + 3)
        for child in self._children:
            child.close()

    def _announce(self) -> None:
        queue = self._settings.queue
        if not self._advertised:
            self._backend.store.check()
            self._backend.store.put(f"pools/{queue}", self._pool.encode())
            self._advertised = True
        seconds = max(self._settings.lease_seconds, 5)
        self._backend.board.hold(f"workers/{queue}", self.name, self._slots, seconds)

    def _occupy(self, child: Child, job_id: str) -> None:
        """Whatever goes wrong here, the reconciler rings again."""
        try:
            try:
                job = self._jobs.answer(job_id)
                lease = job and self._find_step(child, job)
                completed = lease and self._run(child, lease)
            finally:
                self._idle.put(child)
            if job and completed:  # only now, so that the child that knows the plan can go on
                self._jobs.ring(job)
        except (UnavailableError, FullError, MottleError) as error:
            log.warning("%s", error, extra={"job": job_id})
        except Exception:
            log.exception("the worker failed", extra={"job": job_id})

    def _find_step(self, child: Child, job: Job) -> Lease | None:
        def go_on(_: float) -> bool:
            return not self.stopping.is_set() and not self._jobs.outcome(job.id)

        leased = self._jobs.leased(job)
        while not self.stopping.is_set():
            try:
                found = child.call("look", go_on, job=job.model_dump(mode="json"), leased=leased)
            except SetbackError as setback:
                if lease := self._jobs.claim(job, PLAN):
                    self._recover(lease, setback)
                return None
            if found is None:
                return None
            step = Ready(*found)
            if lease := self._jobs.claim(job, step):
                return lease
            if self._jobs.outcome(job.id):
                return None
            leased = self._jobs.leased(job)
        self._jobs.ring(job)
        return None

    def _run(self, child: Child, lease: Lease) -> bool:
        """Returns whether the step is complete, and the job has more."""

        def go_on(fraction: float) -> bool:
            return time.monotonic() < self._deadline and self._jobs.renew(lease, fraction)

        job, step = lease.job, lease.step
        busy = self._slots - self._idle.qsize()
        threads = max(1, self._settings.threads // min(self._slots, max(step.total, busy - 1, 1)))
        started, result = time.monotonic(), "done"
        try:
            record = job.model_dump(mode="json")
            outcome = child.call("run", go_on, job=record, key=step.key, threads=threads)
        except SetbackError as setback:
            result = setback.verdict
            self._recover(lease, setback)
        else:
            if outcome:
                self._jobs.deliver(lease, Outcome(**outcome))
            else:
                self._jobs.complete(lease)
                return True
        finally:
            seconds = time.monotonic() - started
            _STEPS.labels(step.stage, result).inc()
            _SECONDS.labels(step.stage).inc(seconds)
            where = {"job": job.id, "stage": step.stage}
            log.info("step %.12s: %s after %.2f s", step.key, result, seconds, extra=where)
        return False

    def _recover(self, lease: Lease, setback: SetbackError) -> None:
        code, cause = setback.failure
        match setback.verdict:
            case "fail":
                self._jobs.hand_back(lease)
                self._jobs.end(lease.job.id, Outcome(code=code, message=cause))
            case "retry":
                self._jobs.fail(lease, setback.failure)
            case "wait":
                self._jobs.hand_back(lease)
                self._jobs.hold_up(lease.job, cause)
            case "stop":
                self._jobs.hand_back(lease)
                self._jobs.ring(lease.job)
