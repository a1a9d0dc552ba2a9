"""What the client tells of jobs and stored resources."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from google.longrunning.operations_pb2 import Operation

from mottle.client.channel import error_for
from mottle.client.structs import from_struct
from mottle.errors import MottleError
from mottle.v1 import jobs_pb2, storage_pb2


@dataclass(frozen=True)
class Resource:
    """A corpus, a model or a labeling."""

    name: str
    create_time: datetime
    file_count: int
    size_bytes: int
    kind: str = ""
    """Of a model: `pictures`, `points`, `topics`, `index` or `classifier`."""

    @classmethod
    def of(cls, message: storage_pb2.Corpus | storage_pb2.Model | storage_pb2.Labeling) -> Self:
        created = message.create_time.ToDatetime(UTC)
        kind = message.kind if isinstance(message, storage_pb2.Model) else ""
        return cls(message.name, created, message.file_count, message.size_bytes, kind)


@dataclass(frozen=True)
class Job:
    """A job at one moment."""

    name: str
    task: str
    corpus: str
    options: dict[str, Any]
    create_time: datetime
    state: str
    """`queued`, `running`, `succeeded`, `failed` or `cancelled`."""
    done: bool
    stage: str
    fraction: float
    obstacle: str
    """What holds it up, if anything does."""
    error: MottleError | None
    labeling: str
    model: str

    @classmethod
    def of(cls, operation: Operation) -> Self:
        metadata, result = jobs_pb2.JobMetadata(), jobs_pb2.JobResult()
        operation.metadata.Unpack(metadata)
        operation.response.Unpack(result)
        status = operation.error
        return cls(
            name=operation.name,
            task=metadata.task,
            corpus=metadata.corpus,
            options=from_struct(metadata.options),
            create_time=metadata.create_time.ToDatetime(UTC),
            state=jobs_pb2.JobState.Name(metadata.state).removeprefix("JOB_STATE_").lower(),
            done=operation.done,
            stage=metadata.stage,
            fraction=metadata.fraction,
            obstacle=metadata.obstacle,
            error=error_for(status.code, status.message) if status.code else None,
            labeling=result.labeling,
            model=result.model,
        )
