"""Run tasks on a service as the library runs them here, and look after what it stores."""

import hashlib
import logging
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import grpc
from google.longrunning import operations_pb2 as lro
from google.longrunning.operations_pb2_grpc import OperationsStub

from mottle.client.channel import Connection, ServiceError
from mottle.client.structs import to_struct
from mottle.client.upload import upload
from mottle.client.views import Job, Resource
from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.progress import Progress, Watcher
from mottle.result import Result, StrPath, check_destination
from mottle.v1 import jobs_pb2, storage_pb2
from mottle.v1.jobs_pb2_grpc import JobServiceStub
from mottle.v1.storage_pb2_grpc import StorageServiceStub

log = logging.getLogger(__name__)

T = TypeVar("T")

Attachments = Mapping[str, File | str] | None
"""By role. A string names a stored model."""

_SINGULAR = {"corpora": "Corpus", "models": "Model", "labelings": "Labeling"}
_FILES_A_MESSAGE = 1000
_PARTING_SECONDS = 0.4


class Client:
    """A connection to the service at `address`, HOST:PORT.

    The arguments default to MOTTLE_SERVER, MOTTLE_TOKEN and MOTTLE_TLS_CA. Beyond loopback the
    connection is always TLS. A service that goes away is waited for, for `patience` seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        ca: StrPath | None = None,
        patience: float = 120,
    ) -> None:
        self._connection = connection = Connection(address, token, ca, patience)
        self._call = connection.call
        self._storage = StorageServiceStub(connection.channel)
        self._jobs = JobServiceStub(connection.channel)
        self._operations = OperationsStub(connection.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.channel.close()

    # Tasks.

    def discover(self, source: Any, out: StrPath | None = None, **options: Any) -> Result:
        """`mottle.discover`, on the service."""
        return self._run_with_keywords("discover", source, out, options)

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

    # Corpora, models and labelings.

    def upload(
        self, source: Any, *, progress: Watcher | None = None, request_id: str | None = None
    ) -> Resource:
        """Store an input as a new corpus, sending only what the service does not hold."""
        return self._store(_as_corpus(source), progress, request_id or uuid.uuid4().hex)

    def upload_model(self, path: StrPath, *, request_id: str | None = None) -> Resource:
        """Store a model file, or the model in a result folder."""
        from mottle.models import model_file

        request_id = request_id or uuid.uuid4().hex

        def create(files: Sequence[storage_pb2.File]) -> storage_pb2.Model:
            request = storage_pb2.CreateModelRequest(file=files[0], request_id=request_id)
            return self._call(self._storage.CreateModel, request)

        return Resource.of(self._send([model_file(path)], None, create))

    def download_model(self, name: str, path: StrPath, *, overwrite: bool = False) -> None:
        target, request = Path(path), storage_pb2.DownloadModelRequest(name=name)
        if target.is_dir() or (target.exists() and not overwrite):
            raise InputError(f"{target} exists; name a new file")

        def attempt() -> None:
            chunks = self._storage.DownloadModel(request, metadata=self._connection.metadata)
            with tempfile.TemporaryDirectory(prefix=".mottle-", dir=target.parent) as staging:
                with Path(staging, "model").open("wb") as stream:
                    stream.writelines(chunk.data for chunk in chunks)
                Path(staging, "model").replace(target)

        target.parent.mkdir(parents=True, exist_ok=True)
        self._connection.persist(attempt)

    def get(self, name: str) -> Resource:
        """Describe `corpora/ID`, `models/ID` or `labelings/ID`."""
        return Resource.of(self._standard("Get", name))

    def resources(self, collection: str) -> Iterator[Resource]:
        """All `corpora`, `models` or `labelings`, oldest first."""
        _singular(collection)
        method = f"List{collection.title()}"
        request = getattr(storage_pb2, f"{method}Request")()
        pages = self._pages(getattr(self._storage, method), request)
        return (Resource.of(each) for page in pages for each in getattr(page, collection))

    def delete(self, name: str) -> None:
        """Delete a corpus, a model, a labeling, or the record of a job that is done."""
        if name.startswith("operations/"):
            self._call(self._operations.DeleteOperation, lro.DeleteOperationRequest(name=name))
        else:
            self._standard("Delete", name)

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
        corpus = source if isinstance(source, Resource) else _as_corpus(source)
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

    def _store(self, corpus: Corpus, progress: Watcher | None, request_id: str | None) -> Resource:
        """Without a request id, the same files make the same corpus again."""

        def create(files: Sequence[storage_pb2.File]) -> storage_pb2.Corpus:
            messages = [
                storage_pb2.CreateCorpusRequest(files=files[start : start + _FILES_A_MESSAGE])
                for start in range(0, len(files), _FILES_A_MESSAGE)
            ]
            content = hashlib.sha256(b"".join(each.SerializeToString() for each in messages))
            messages[-1].request_id = request_id or content.hexdigest()
            messages[-1].file_count = len(files)
            metadata = self._connection.metadata
            return self._connection.persist(
                lambda: self._storage.CreateCorpus(iter(messages), metadata=metadata)
            )

        size = sum(file.size for file in corpus)
        question = storage_pb2.ValidateCorpusRequest(file_count=len(corpus), size_bytes=size)
        self._call(self._storage.ValidateCorpus, question)
        return Resource.of(self._send(corpus.files, progress, create))

    def _send(
        self,
        files: Sequence[File],
        progress: Watcher | None,
        create: Callable[[Sequence[storage_pb2.File]], T],
    ) -> T:
        def advance(fraction: float) -> None:
            if progress:
                progress(Progress("upload", fraction))

        try:
            return create(upload(self._connection, files, advance))
        except ServiceError as error:
            if error.code != "FAILED_PRECONDITION":
                raise
        # Blobs that were there went with a corpus that someone deleted meanwhile.
        return create(upload(self._connection, files, advance))

    def _call_off(self, request: jobs_pb2.CreateJobRequest, name: str | None) -> None:
        """Cancel in a hurry. Repeating the request tells the name of a job that it has made."""
        hurry: dict[str, Any] = {"metadata": self._connection.metadata, "timeout": _PARTING_SECONDS}
        try:
            name = name or self._jobs.CreateJob(request, **hurry).name
            self._operations.CancelOperation(lro.CancelOperationRequest(name=name), **hurry)
        except grpc.RpcError:
            log.warning("%s may still be running; see `mottle jobs`", name or "the job")

    def _standard(self, verb: str, name: str) -> Any:
        method = verb + _singular(name.partition("/")[0])
        request = getattr(storage_pb2, f"{method}Request")(name=name)
        return self._call(getattr(self._storage, method), request)

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        while True:
            yield (page := self._call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _singular(collection: str) -> str:
    if collection not in _SINGULAR:
        raise InputError(f"expected one of {', '.join(_SINGULAR)}, got {collection!r}")
    return _SINGULAR[collection]


def _as_corpus(source: Any) -> Corpus:
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        return Corpus.from_path(source)
    from mottle.inputs import as_corpus  # loads NumPy

    return as_corpus(source)
