"""Run tasks on a service as the library runs them here."""

import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import grpc
from google.longrunning import operations_pb2 as lro

from mottle.client.storage import StorageClient, corpus_of
from mottle.client.structs import to_struct
from mottle.client.upload import upload
from mottle.client.views import Job, Resource
from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.progress import Progress, Watcher
from mottle.result import Result, StrPath, check_destination
from mottle.text.matches import Hit, Matches
from mottle.v1 import jobs_pb2, search_pb2, storage_pb2
from mottle.v1.search_pb2_grpc import SearchServiceStub

if TYPE_CHECKING:
    from mottle.models import Model

log = logging.getLogger(__name__)

Attachments = Mapping[str, File | str] | None
"""By role. A string names a stored model."""

_PARTING_SECONDS = 0.4
_HITS_A_CALL = 100_000


class Client(StorageClient):
    """A connection to the service at `address`, HOST:PORT.

    The arguments default to MOTTLE_SERVER, MOTTLE_TOKEN and MOTTLE_TLS_CA. Beyond loopback the
    connection is always TLS. A service that goes away is waited for, for `patience` seconds.
    """

    # Tasks.

    def discover(self, source: Any, out: StrPath | None = None, **options: Any) -> Result:
        """`mottle.discover`, on the service."""
        return self._run_with_keywords("discover", source, out, options)

    def topics(self, source: Any, out: StrPath | None = None, **options: Any) -> Result:
        """`mottle.topics`, on the service."""
        return self._run_with_keywords("topics", source, out, options)

    def index(self, source: Any, out: StrPath | None = None, **options: Any) -> Result:
        """`mottle.index`, on the service."""
        return self._run_with_keywords("index", source, out, options)

    def apply(
        self, model: "Model | StrPath", source: Any, out: StrPath | None = None, **options: Any
    ) -> Result:
        """`mottle.apply`, on the service. The model may be a stored one, `models/ID`."""
        attachments = {"model": self._model_name(model)}
        return self._run_with_keywords("apply", source, out, options | {"attachments": attachments})

    def search(
        self,
        model: "Model | StrPath",
        queries: Sequence[str],
        top: int = 10,
        *,
        kind: Literal["words", "documents", "terms"] = "words",
    ) -> list[Matches]:
        """The best matches for each query, in an index that is stored or else is uploaded."""
        if isinstance(queries, str):
            raise InputError("queries should be a list of strings, not one string")
        stub, name = SearchServiceStub(self._connection.channel), self._model_name(model)
        if not 1 <= top <= _HITS_A_CALL:
            raise InputError(f"top should be from 1 to {_HITS_A_CALL:,} on a service, got {top}")
        step, found = _HITS_A_CALL // max(top, 100), []
        for start in range(0, len(queries), step):
            request = search_pb2.SearchRequest(
                model=name,
                queries=queries[start : start + step],
                top=top,
                kind=search_pb2.SearchKind.Value(f"SEARCH_KIND_{kind.upper()}"),
            )
            for each in self._call(stub.Search, request).matches:
                hits = [Hit(hit.name, hit.score, hit.excerpt) for hit in each.hits]
                found.append(Matches(hits, list(each.unknown)))
        return found

    def run(
        self,
        task: str,
        corpus: Any,
        options: Mapping[str, Any] | None = None,
        *,
        attachments: Attachments = None,
        out: StrPath | None = None,
        overwrite: bool = False,
        progress: Watcher | None = None,
    ) -> Result:
        """Submit a job, follow it and download its result. Ctrl-C cancels it."""
        check_destination(out, overwrite=overwrite)
        request = self._stage(task, corpus, options or {}, attachments, progress, None)
        name = None
        try:
            name = self._call(self._jobs.CreateJob, request).name
            return self.fetch(name, out, overwrite=overwrite, progress=progress)
        except KeyboardInterrupt:
            self._call_off(request, name)
            raise

    def submit(
        self,
        task: str,
        corpus: Any,
        options: Mapping[str, Any] | None = None,
        *,
        attachments: Attachments = None,
        progress: Watcher | None = None,
        request_id: str | None = None,
    ) -> str:
        """Start a job and return its name. `corpus` is an input, or a stored `Resource`."""
        request = self._stage(task, corpus, options or {}, attachments, progress, request_id)
        return Job.of(self._call(self._jobs.CreateJob, request)).name

    # Jobs.

    def job(self, name: str) -> Job:
        request = lro.GetOperationRequest(name=name)
        return Job.of(self._call(self._operations.GetOperation, request))

    def jobs(self) -> Iterator[Job]:
        """Every job, oldest first."""
        pages = self._pages(self._operations.ListOperations, lro.ListOperationsRequest())
        return (Job.of(operation) for page in pages for operation in page.operations)

    def watch(self, name: str) -> Iterator[Job]:
        """The job now and after each change, until it is done, through restarts of the service."""
        stream: Any = None

        def receive() -> Job:
            nonlocal stream
            if stream is None:
                request = jobs_pb2.WatchJobRequest(name=name)
                stream = self._jobs.WatchJob(request, metadata=self._connection.metadata)
            try:
                return Job.of(next(stream))
            except grpc.RpcError:
                stream = None
                raise

        try:
            while not (job := self._connection.persist(receive)).done:
                yield job
            yield job
        finally:
            if stream is not None:
                stream.cancel()

    def wait(self, name: str, progress: Watcher | None = None) -> Job:
        """Follow a job to its end, whatever that is. What holds it up is logged as a warning."""
        obstacle = ""
        for job in self.watch(name):
            if job.obstacle and job.obstacle != obstacle:
                log.warning("%s is waiting: %s", name, job.obstacle)
            obstacle = job.obstacle
            if progress and job.stage:
                progress(Progress(job.stage, job.fraction))
        return job

    def fetch(
        self,
        name: str,
        out: StrPath | None = None,
        *,
        overwrite: bool = False,
        progress: Watcher | None = None,
    ) -> Result:
        """Download a labeling, or wait for a job and download its result or raise its error."""
        check_destination(out, overwrite=overwrite)
        if not name.startswith("labelings/"):
            job = self.wait(name, progress)
            if job.error:
                raise job.error
            name = job.labeling
        size = max(1, self.get(name).size_bytes) if progress else 1

        def chunks() -> Iterator[tuple[str, bytes]]:
            request, done = storage_pb2.DownloadLabelingRequest(name=name), 0
            for chunk in self._storage.DownloadLabeling(
                request, metadata=self._connection.metadata
            ):
                yield chunk.path, (data := chunk.data)
                if progress:
                    progress(Progress("download", (done := done + len(data)) / size))

        return self._connection.persist(lambda: Result.write(chunks(), out, overwrite=overwrite))

    def cancel(self, name: str) -> None:
        self._call(self._operations.CancelOperation, lro.CancelOperationRequest(name=name))

    def _run_with_keywords(
        self, task: str, source: Any, out: StrPath | None, options: dict[str, Any]
    ) -> Result:
        own = {k: options.pop(k) for k in ("attachments", "overwrite", "progress") if k in options}
        options.pop("threads", None)  # the workers' own, and no label depends on it
        return self.run(task, source, options, out=out, **own)

    def _stage(
        self,
        task: str,
        source: Any,
        options: Mapping[str, Any],
        attachments: Attachments,
        progress: Watcher | None,
        request_id: str | None,
    ) -> jobs_pb2.CreateJobRequest:
        """Check the options, upload the inputs, and return the request that starts the job."""
        request = jobs_pb2.CreateJobRequest(
            task=task, options=to_struct(options), request_id=request_id or uuid.uuid4().hex
        )
        corpus = source if isinstance(source, Resource) else corpus_of(source)
        question = jobs_pb2.ValidateJobRequest(task=task, options=request.options)
        self._call(self._jobs.ValidateJob, question)
        if isinstance(corpus, Corpus):
            corpus = self._store(corpus, progress, None)
        request.corpus = corpus.name
        for role, each in (attachments or {}).items():
            if isinstance(each, str):
                request.attachments[role].model = each
            else:
                [file] = upload(self._connection, [each], lambda _: None)
                request.attachments[role].file.CopyFrom(file)
        return request

    def _call_off(self, request: jobs_pb2.CreateJobRequest, name: str | None) -> None:
        """Cancel in a hurry. Repeating the request tells the name of a job that it has made."""
        hurry: dict[str, Any] = {"metadata": self._connection.metadata, "timeout": _PARTING_SECONDS}
        try:
            name = name or self._jobs.CreateJob(request, **hurry).name
            self._operations.CancelOperation(lro.CancelOperationRequest(name=name), **hurry)
        except grpc.RpcError:
            log.warning("%s may still be running; see `mottle jobs`", name or "the job")
