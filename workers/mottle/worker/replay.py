"""A job's plan, followed as far as the outputs in the store allow."""

import io
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256

from mottle import tasks
from mottle.bundle import Bundle
from mottle.corpus import Corpus
from mottle.jobs.backend import Backend
from mottle.jobs.catalog import MODEL_FILE
from mottle.jobs.errors import FullError, UnavailableError
from mottle.jobs.lifecycle import Ready
from mottle.jobs.pieces import LostError, Source, StoredFile, write_pieces
from mottle.jobs.records import Job, Outcome, Receipt
from mottle.steps import Step, reproducible_arithmetic

DELIVER = Ready("deliver", "deliver", [])
"""The last step of every job, which names its result."""


class Replay:
    def __init__(self, backend: Backend, job: Job) -> None:
        self.backend, self.store, self.job = backend, backend.store, job
        self.source = Source(self.store)
        self.receipts: dict[str, Receipt] = {}
        self.looked = time.monotonic()
        self._pending: dict[str, Step] = {}
        self._batch_size = 0
        self._results: Sequence[Step] | None = None
        corpus = Corpus(map(self.source.file, backend.catalog.files(job.manifest)))
        attachments = {role: self.source.file(file) for role, file in job.attachments.items()}
        with self.source.vouched():
            request = tasks.prepare(job.task, corpus, job.options, attachments)
        self._plan = tasks.plan(request, lambda step: self.receipts[step.key].note)

    def next_step(self, leased: Collection[str]) -> Ready | None:
        """The first step with no output that nobody is running."""
        self.looked = time.monotonic()
        while self._results is None:
            for key, step in list(self._pending.items()):
                if key not in leased and not self._collect(step):
                    waiting = len(self._pending) - sum(each in self._pending for each in leased) - 1
                    return Ready(key, step.stage, list(step.plugins), waiting, self._batch_size)
            if self._pending:
                return None
            self._next_batch()
        return None if DELIVER.key in leased else DELIVER

    def run(self, key: str, threads: int, advance: Callable[[float], None]) -> Outcome | None:
        """Run the step that `next_step` named. The last one returns the job's outcome."""
        if key == DELIVER.key:
            return self._deliver()
        step = self._pending[key]
        if self._collect(step):  # another worker finished it just before this one claimed it
            return None
        try:
            with self.source.vouched(), reproducible_arithmetic():
                output = step.execute(_Context(self, step, threads, advance))
        except LostError as error:
            self._forget(error.key)
            raise
        receipt = self._keep(step, output)
        self.store.put(self._receipt_key(step.key, step.cache), receipt.encode())
        self.receipts[key] = receipt
        del self._pending[key]
        return None

    def _next_batch(self) -> None:
        with self.source.vouched():
            try:
                self._pending = {step.key: step for step in next(self._plan)}
                self._batch_size = len(self._pending)
            except StopIteration as end:
                self._results = end.value

    def _collect(self, step: Step) -> bool:
        """Take note of the step's output, if it has one."""
        receipt = Receipt.read(self.store, self._receipt_key(step.key, step.cache))
        if receipt:
            self.receipts[step.key] = receipt
            del self._pending[step.key]
        return receipt is not None

    def _keep(self, step: Step, output: Bundle) -> Receipt:
        results = f"results/{self.job.id}"
        folder = results if output.files and not step.cache else f"{self._home(step.cache)}/pieces"
        model = None
        if content := output.files.get(MODEL_FILE):
            pieces = write_pieces(self.store, folder, lambda stream: stream.write(content))
            model = StoredFile(MODEL_FILE, sha256(content).hexdigest(), pieces)
        return Receipt(
            note=output.note,
            pieces=write_pieces(self.store, folder, output.write),
            file_count=len(output.files),
            file_bytes=sum(map(len, output.files.values())),
            model=model,
        )

    def _forget(self, piece_key: str) -> None:
        """Have the step that made a lost piece run again."""
        for key, receipt in self.receipts.items():
            if any(piece.key == piece_key for piece in receipt.pieces):
                self.store.delete([self._receipt_key(key, piece_key.startswith("cache/"))])

    def _deliver(self) -> Outcome:
        assert self._results is not None
        receipts = {step.key: self.receipts[step.key] for step in self._results}
        useful = {key: receipt for key, receipt in receipts.items() if receipt.file_count}
        bundles = [StoredFile(key, "", receipt.pieces) for key, receipt in useful.items()]
        count = sum(receipt.file_count for receipt in useful.values())
        size = sum(receipt.file_bytes for receipt in useful.values())
        models = [receipt.model for receipt in useful.values() if receipt.model]
        catalog = self.backend.catalog
        with self.backend.exclusion.adding():
            labeling = catalog.add("labelings", self.job.id, bundles, (count, size)).name
            model = catalog.add("models", self.job.id, models).name if models else ""
        return Outcome(code="OK", labeling=labeling, model=model)

    def _home(self, cache: bool) -> str:
        return f"cache/{self.job.manifest}" if cache else f"work/{self.job.id}"

    def _receipt_key(self, key: str, cache: bool) -> str:
        return f"{self._home(cache)}/done/{key}"


@dataclass
class _Context:
    replay: Replay
    step: Step
    threads: int
    report: Callable[[float], None]
    saved_at: float = field(default_factory=time.monotonic)

    @contextmanager
    def load(self, step: Step) -> Iterator[Bundle]:
        with self.replay.source.open(self.replay.receipts[step.key].pieces) as stream:
            yield Bundle.read(stream)

    def advance(self, fraction: float) -> None:
        """Never raises: work is stopped by ending its process."""
        self.report(fraction)

    def checkpoint(self, snapshot: Callable[[], Bundle]) -> None:
        if time.monotonic() - self.saved_at < self.replay.backend.settings.checkpoint_seconds:
            return
        store = self.replay.store
        with suppress(UnavailableError, FullError):  # the step can do without
            previous = Receipt.read(store, self._key)
            pieces = write_pieces(store, f"work/{self.replay.job.id}/pieces", snapshot().write)
            store.put(self._key, Receipt(note={}, pieces=pieces).encode())
            store.delete(piece.key for piece in (previous.pieces if previous else ()))
        self.saved_at = time.monotonic()

    def resume(self) -> Bundle | None:
        store = self.replay.store
        with self.replay.source.watched(), suppress(LostError):  # another attempt replaced it
            if receipt := Receipt.read(store, self._key):
                return Bundle.read(io.BytesIO(Source(store).open(receipt.pieces).read()))
        return None

    @property
    def _key(self) -> str:
        return f"work/{self.replay.job.id}/checkpoints/{self.step.key}"
