"""A job's states, and every move between them.

    QUEUED --claim--> RUNNING --end--> SUCCEEDED | FAILED | CANCELLED

A job is over once the store has its outcome, and the first outcome stands. Until then:

- A message says only "look at this job". A worker that gets one claims a step that is ready, runs
  it and rings again. A job has one message at a time, so jobs take turns step by step.
- A claim is a lease. Steps are deterministic, so a lease saves work and guards nothing.
- `reconcile` rings for each job that has no lease, whatever became of its message or its worker.
"""

import logging
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from mottle.errors import MottleError, NotFoundError
from mottle.jobs.board import Board
from mottle.jobs.catalog import Catalog
from mottle.jobs.errors import MAX_MESSAGE, LimitError, UnavailableError
from mottle.jobs.records import Job, Outcome, now
from mottle.jobs.settings import Settings
from mottle.jobs.store import Store

log = logging.getLogger(__name__)

_WEEK = 7 * 24 * 3600

State = Enum("State", ["QUEUED", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"])


class Ready(NamedTuple):
    """A step that can be run, and its place in its batch."""

    key: str
    stage: str
    plugins: list[str]
    waiting: int = 0
    """Steps of the batch, other than this one, that nobody has begun."""
    total: int = 1


PLAN = Ready("plan", "plan", [])
"""What a failure to find the next step counts against."""


class Failure(NamedTuple):
    code: str
    cause: str


@dataclass(frozen=True)
class Lease:
    job: Job
    step: Ready
    owner: str
    attempt: int


@dataclass(frozen=True)
class Status:
    job: Job
    state: State
    outcome: Outcome | None = None
    stage: str = ""
    fraction: float = 0
    obstacle: str = ""
    running: int = 0
    """Steps under lease."""
    waiting: int = 0
    """Steps that wait for a worker."""


class Jobs:
    def __init__(self, store: Store, board: Board, settings: Settings) -> None:
        self._store = store
        self._board = board
        self._settings = settings
        self._recall = lru_cache(2 * settings.max_queued_jobs)(self.get)

    def get(self, id: str) -> Job:
        job = Job.read(self._store, f"jobs/{id}")
        if job is None:
            raise NotFoundError(f"operations/{id} does not exist")
        return job

    def outcome(self, id: str) -> Outcome | None:
        return Outcome.read(self._store, f"outcomes/{id}")

    def status(self, job: Job) -> Status:
        if outcome := self.outcome(job.id):
            final = {"OK": State.SUCCEEDED, "CANCELLED": State.CANCELLED}
            return Status(job, final.get(outcome.code, State.FAILED), outcome)
        return self._on_the_board(job)

    def glance(self, job: Job) -> Status:
        """`status` for those who ask often. While a step is leased it spares the store, and so
        may be a moment late with a cancellation."""
        status = self._on_the_board(job)
        return status if status.running else self.status(job)

    def _on_the_board(self, job: Job) -> Status:
        try:
            tables = (f"leases/{job.id}", f"news/{job.id}", f"workers/{job.queue}")
            leases, news, workers = self._board.read(*tables)
        except UnavailableError as error:
            return Status(job, State.QUEUED, obstacle=str(error))
        obstacle = news.get("obstacle", "")
        if not workers and not leases:
            obstacle = f"no worker is serving the queue {job.queue!r}"
        if "step" not in news:
            return Status(job, State.QUEUED, obstacle=obstacle, waiting=1)
        step = Ready(*news["step"])
        begun = step.total - step.waiting
        fraction = max(0, begun - len(leases) + sum(leases.values())) / step.total
        waiting = step.waiting or int(not leases)
        return Status(
            job, State.RUNNING, None, step.stage, fraction, obstacle, len(leases), waiting
        )

    # The gateway's moves.

    def check_room(self) -> None:
        limit = self._settings.max_queued_jobs
        ids = self._active_ids()
        if len(ids) >= limit and sum(not self.outcome(id) for id in ids) >= limit:
            raise LimitError(f"the service has its limit of {limit:,} unfinished jobs; try later")

    def submit(self, job: Job) -> None:
        """Record a job. To be called within `Exclusion.adding`."""
        self._store.put(f"active/{job.id}", job.encode())  # first, so no job goes unreconciled
        if self._store.create(f"jobs/{job.id}", job.encode()):
            log.info("submitted %s to %s", job.task, job.queue, extra={"job": job.id})
        with suppress(UnavailableError):
            self.ring(job)

    def end(self, id: str, outcome: Outcome) -> bool:
        """Give a job its outcome, unless it has one."""
        message = self._settings.redact(outcome.message)[:MAX_MESSAGE]
        outcome = outcome.model_copy(update={"message": message})
        ended = self._store.create(f"outcomes/{id}", outcome.encode())
        if ended:
            log.info("ended: %s %s", outcome.code, outcome.message, extra={"job": id})
        return ended

    def cancel(self, id: str) -> None:
        self.end(self.get(id).id, Outcome(code="CANCELLED", message="the job was cancelled"))

    def delete(self, id: str) -> None:
        """Forget a job. Its outcome stays for a day, to stop any worker that wakes up late."""
        if not self.outcome(self.get(id).id):
            raise MottleError(f"operations/{id} is not done; cancel it first")
        self._store.delete([f"jobs/{id}"])

    def reconcile(self) -> list[Status]:
        """Ring for neglected jobs and clear up after finished ones. Returns the unfinished."""
        unfinished = []
        for id in self._active_ids():
            try:
                status = self.status(self._recall(id))
            except NotFoundError:  # deleted, or its gateway died while submitting it
                self._settle_stray(id)
            except MottleError as error:
                log.error("%s", error, extra={"job": id})
            else:
                if status.outcome:
                    self._clear_up(status.job, status.outcome)
                else:
                    unfinished.append(status)
        counts = Counter(status.job.queue for status in unfinished)
        with suppress(UnavailableError):
            # Messages do not pile up in a queue that nobody serves.
            hungry = {queue for queue in counts if self._board.backlog(queue) < 2 * counts[queue]}
            for status in unfinished:
                if not status.running and status.job.queue in hungry:
                    self.ring(status.job)
        return unfinished

    def ring(self, job: Job) -> None:
        """Have a worker look at the job, unless a message for it is already on its way."""
        seconds = self._settings.lease_seconds
        if self._board.hold(f"news/{job.id}", "rung", True, seconds, uuid.uuid4().hex):
            self._board.send(job.queue, job.id)

    # A worker's moves.

    def answer(self, id: str) -> Job | None:
        """Take note of a message. Returns the job if there is anything left to do."""
        self._board.drop(f"news/{id}", "rung")
        with suppress(NotFoundError):
            return None if self.outcome(id) else self._recall(id)
        return None

    def leased(self, job: Job) -> list[str]:
        return list(self._board.read(f"leases/{job.id}")[0])

    def claim(self, job: Job, step: Ready) -> Lease | None:
        """Lease a step, unless another worker has it or its attempts have run out.

        The attempt is written down as lost before it starts, as a killed worker writes nothing.
        """
        owner = uuid.uuid4().hex
        if not self._board.hold(
            f"leases/{job.id}", step.key, 0, self._settings.lease_seconds, owner
        ):
            return None
        attempts, *last = self._board.read(f"attempts/{job.id}")[0].get(step.key, [0])
        lease = Lease(job, step, owner, attempts + 1)
        if attempts >= self._settings.max_attempts:
            self._give_up(lease, attempts, Failure(*last))
            return None
        self._count(lease, lease.attempt, Failure("INTERNAL", "its worker was lost"))
        self._board.hold(f"news/{job.id}", "step", step, _WEEK)
        if step.waiting:
            self.ring(job)
        return lease

    def renew(self, lease: Lease, fraction: float) -> bool:
        """Extend a lease, and tell whether to go on. An outage is no reason to stop."""
        table, seconds = f"leases/{lease.job.id}", self._settings.lease_seconds
        with suppress(UnavailableError):
            if not self._board.hold(table, lease.step.key, fraction, seconds, lease.owner):
                return False
        with suppress(UnavailableError):
            return not self.outcome(lease.job.id)
        return True

    def complete(self, lease: Lease) -> None:
        """To be followed by `ring`."""
        for step in (lease.step, PLAN):
            self._board.drop(f"attempts/{lease.job.id}", step.key)
        self._board.drop(f"news/{lease.job.id}", "obstacle")
        self._release(lease)

    def deliver(self, lease: Lease, outcome: Outcome) -> None:
        """End a job in success. If it was cancelled first, its result is withdrawn."""
        if not self.end(lease.job.id, outcome) and (first := self.outcome(lease.job.id)):
            self._clear_up(lease.job, first)
        self._release(lease)

    def fail(self, lease: Lease, failure: Failure) -> None:
        """Count a failed attempt. The reconciler starts the next, which spaces them out."""
        log.warning("attempt %d: %s", lease.attempt, failure.cause, extra={"job": lease.job.id})
        self._count(lease, lease.attempt, failure)
        if lease.attempt >= self._settings.max_attempts:
            self._give_up(lease, lease.attempt, failure)
        else:
            self.hold_up(lease.job, f"{_describe(lease.step)} will be tried again: {failure.cause}")
            self._release(lease)

    def hand_back(self, lease: Lease) -> None:
        """Give up a step through no fault of its own. The attempt does not count."""
        self._count(lease, lease.attempt - 1, Failure("INTERNAL", "its worker was lost"))
        self._release(lease)

    def hold_up(self, job: Job, obstacle: str) -> None:
        text = self._settings.redact(obstacle)[:MAX_MESSAGE]
        self._board.hold(f"news/{job.id}", "obstacle", text, self._settings.lease_seconds)

    def _count(self, lease: Lease, attempts: int, last: Failure) -> None:
        self._board.hold(f"attempts/{lease.job.id}", lease.step.key, [attempts, *last], _WEEK)

    def _release(self, lease: Lease) -> None:
        self._board.drop(f"leases/{lease.job.id}", lease.step.key, lease.owner)

    def _give_up(self, lease: Lease, attempts: int, last: Failure) -> None:
        message = f"{_describe(lease.step)} failed {attempts} times: {last.cause}"
        self._release(lease)
        self.hold_up(lease.job, message)  # a full store may not take the outcome just yet
        self._delete_work(lease.job.id)  # which may make room for it
        self.end(lease.job.id, Outcome(code=last.code, message=message))

    def _active_ids(self) -> list[str]:
        return [entry.key.removeprefix("active/") for entry in self._store.scan("active/")]

    def _settle_stray(self, id: str) -> None:
        job = Job.read(self._store, f"active/{id}")
        if job and (outcome := self.outcome(id)):
            self._clear_up(job, outcome)
        elif job and (now() - job.create_time).total_seconds() > self._settings.lease_seconds:
            self._store.create(f"jobs/{id}", job.encode())

    def _clear_up(self, job: Job, outcome: Outcome) -> None:
        self._delete_work(job.id)
        with suppress(UnavailableError):
            self._board.clear(f"leases/{job.id}", f"attempts/{job.id}", f"news/{job.id}")
        if outcome.code != "OK":  # it may have been stopped halfway through its delivery
            self._store.delete([f"labelings/{job.id}", f"models/{job.id}"])
        self._store.delete([f"active/{job.id}"])
        held = filter(None, [job.corpus, *job.models, outcome.labeling, outcome.model])
        if outcome.code != "OK" or any(self._store.size(name) is None for name in held):
            Catalog(self._store).request_sweep()

    def _delete_work(self, id: str) -> None:
        self._store.delete(entry.key for entry in self._store.scan(f"work/{id}/"))


def _describe(step: Ready) -> str:
    return f"stage {step.stage}" + (f" ({', '.join(step.plugins)})" if step.plugins else "")
