"""The part of the client that starts, follows and fetches jobs."""

import json
import logging
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import grpc
from google.longrunning import operations_pb2 as lro

from mottle.client.storage import StorageClient, corpus_of
from mottle.client.structs import to_struct
from mottle.client.upload import upload
from mottle.client.views import Job, Resource
from mottle.corpus import Corpus, File
from mottle.progress import Progress, Watcher
from mottle.result import Result, StrPath, check_destination
from mottle.v1 import jobs_pb2, storage_pb2

if TYPE_CHECKING:
    from mottle.registry import PluginInfo

log = logging.getLogger(__name__)

Attachments = Mapping[str, File | str] | None
"""By role. A string is a model: its path, or its name on the service."""

_PARTING_SECONDS = 0.4


class JobClient(StorageClient):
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

    def plugins(self) -> "dict[str, list[PluginInfo]]":
        """The plugins of each queue of workers, in the order in which the queues are tried."""
        from mottle.registry import PluginInfo  # loads pydantic

        queues: dict[str, list[PluginInfo]] = {}
        for each in self._call(self._jobs.ListPlugins, jobs_pb2.ListPluginsRequest()).plugins:
            origin = each.kind, each.name, each.distribution, each.version
            plugin = PluginInfo(*origin, each.summary, json.loads(each.schema), each.error or None)
            queues.setdefault(each.queue, []).append(plugin)
        return queues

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
                request.attachments[role].model = self._model_name(each)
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
