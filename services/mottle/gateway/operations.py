"""JobService, and jobs as google.longrunning operations."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

import grpc
from google.longrunning import operations_pb2 as lro
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from mottle import tasks
from mottle.client.structs import from_struct
from mottle.corpus import Corpus
from mottle.errors import InputError
from mottle.gateway import routing
from mottle.gateway.calls import Context, blocking
from mottle.gateway.uploads import Uploads
from mottle.gateway.watchers import Watchers
from mottle.jobs.backend import Backend
from mottle.jobs.catalog import page_of_ids
from mottle.jobs.errors import LimitError
from mottle.jobs.exclusion import Flag
from mottle.jobs.lifecycle import State, Status
from mottle.jobs.pieces import Source, StoredFile
from mottle.jobs.records import Job, id_in
from mottle.v1 import jobs_pb2 as pb
from mottle.v1.jobs_pb2_grpc import JobServiceServicer

_MAX_OPTIONS_BYTES = 64 * 2**10


class JobService(JobServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._jobs = backend.jobs
        self._uploads = Uploads(backend)
        self._follow = Watchers(backend.jobs).follow

    @blocking
    def ValidateJob(self, request: pb.ValidateJobRequest) -> Empty:
        options = tasks.find(request.task).options.parse(_options(request.options))
        routing.check_unsettled(routing.known_pools(self._backend), options)
        return Empty()

    @blocking
    def CreateJob(self, request: pb.CreateJobRequest) -> lro.Operation:
        fingerprint = hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()
        id = self._backend.catalog.id_for("operations", request.request_id, fingerprint)
        job = Job.read(self._backend.store, f"jobs/{id}")
        if job is None:
            self._jobs.check_room()
            with self._backend.exclusion.adding() as flag:
                job = self._admit(id, request, flag)
                flag.renew()
                self._jobs.submit(job)
        return _operation(self._jobs.status(job))

    async def WatchJob(
        self, request: pb.WatchJobRequest, context: Context
    ) -> AsyncIterator[lro.Operation]:
        first = await asyncio.to_thread(self._status, request.name)
        async with aclosing(self._follow(first)) as statuses:
            async for status in statuses:
                yield _operation(status)

    @blocking
    def ListPlugins(self, request: pb.ListPluginsRequest) -> pb.ListPluginsResponse:
        response = pb.ListPluginsResponse()
        for pool in routing.known_pools(self._backend):
            for plugin in pool.plugins:
                fields = vars(plugin) | {"schema": json.dumps(plugin.schema)}
                response.plugins.add(queue=pool.queue, **fields)
        return response

    @blocking
    def GetOperation(self, request: lro.GetOperationRequest) -> lro.Operation:
        return _operation(self._status(request.name))

    @blocking
    def ListOperations(self, request: lro.ListOperationsRequest) -> lro.ListOperationsResponse:
        if request.filter:
            raise InputError("operations cannot be filtered")
        store = self._backend.store
        ids, token = page_of_ids(store, "jobs", request.page_size, request.page_token)
        jobs = filter(None, (Job.read(store, f"jobs/{id}") for id in ids))
        operations = [_operation(self._jobs.status(job)) for job in jobs]
        return lro.ListOperationsResponse(operations=operations, next_page_token=token)

    async def WaitOperation(
        self, request: lro.WaitOperationRequest, context: Context
    ) -> lro.Operation:
        seconds = None
        if request.HasField("timeout"):
            seconds = request.timeout.ToNanoseconds() / 1e9
        status = await asyncio.to_thread(self._status, request.name)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(self._follow(status)) as statuses:
                async for latest in statuses:
                    status = latest
        return _operation(status)

    @blocking
    def CancelOperation(self, request: lro.CancelOperationRequest) -> Empty:
        self._jobs.cancel(id_in(request.name, "operations"))
        return Empty()

    @blocking
    def DeleteOperation(self, request: lro.DeleteOperationRequest) -> Empty:
        self._jobs.delete(id_in(request.name, "operations"))
        return Empty()

    def _admit(self, id: str, request: pb.CreateJobRequest, flag: Flag) -> Job:
        catalog, limit = self._backend.catalog, self._backend.settings.max_job_bytes
        options, corpus = _options(request.options), catalog.get("corpora", request.corpus)
        stored = {role: self._attach(each, flag) for role, each in request.attachments.items()}
        if corpus.size_bytes + sum(file.size for file in stored.values()) > limit:
            raise LimitError(f"this service takes at most {limit:,} bytes of input in a job")
        source = Source(self._backend.store)
        files = Corpus(map(source.file, catalog.files(corpus.manifest)))
        attachments = {role: source.file(file) for role, file in stored.items()}
        flag.renew()
        with source.vouched():
            prepared = tasks.prepare(request.task, files, options, attachments)
            plugins = tasks.needs(prepared)
        settings = None if "model" in attachments else prepared.options.settings
        return Job(
            id=id,
            task=request.task,
            options=prepared.options.model_dump(mode="json"),
            corpus=corpus.name,
            manifest=corpus.manifest,
            attachments=stored,
            models=[each.model for each in request.attachments.values() if each.model],
            queue=routing.choose_queue(routing.known_pools(self._backend), plugins, settings),
        )

    def _attach(self, attachment: pb.Attachment, flag: Flag) -> StoredFile:
        if attachment.HasField("file"):
            return self._uploads.resolve([attachment.file], flag)[0]
        catalog = self._backend.catalog
        return catalog.files(catalog.get("models", attachment.model).manifest)[0]

    def _status(self, name: str) -> Status:
        return self._jobs.status(self._jobs.get(id_in(name, "operations")))


def _options(options: Struct) -> dict[str, Any]:
    if options.ByteSize() > _MAX_OPTIONS_BYTES:
        raise InputError(f"the options may take at most {_MAX_OPTIONS_BYTES:,} bytes")
    return from_struct(options)


def _operation(status: Status) -> lro.Operation:
    job, outcome = status.job, status.outcome
    metadata = pb.JobMetadata(
        task=job.task,
        corpus=job.corpus,
        queue=job.queue,
        state=pb.JobState.Value(f"JOB_STATE_{status.state.name}"),
        stage=status.stage,
        fraction=status.fraction,
        obstacle=status.obstacle,
    )
    metadata.options.update(job.options)
    metadata.create_time.FromDatetime(job.create_time)
    operation = lro.Operation(name=f"operations/{job.id}", done=outcome is not None)
    if outcome:
        metadata.end_time.FromDatetime(outcome.end_time)
        if status.state is State.SUCCEEDED:
            operation.response.Pack(pb.JobResult(labeling=outcome.labeling, model=outcome.model))
        else:
            operation.error.code = grpc.StatusCode[outcome.code].value[0]
            operation.error.message = outcome.message
    operation.metadata.Pack(metadata)
    return operation
