"""What the store holds. Each record is JSON with a format version, and is written once.

| Key                        | Content                                                        |
|----------------------------|----------------------------------------------------------------|
| blobs/SHA256               | a piece of an uploaded file                                    |
| manifests/DIGEST           | `Manifest`                                                     |
| corpora, models, labelings | `Resource`, by id                                              |
| jobs/ID, outcomes/ID       | `Job` and `Outcome`                                            |
| active/ID                  | `Job` again, until its work has been cleared away              |
| work/ID/...                | a job's `Receipt`s, outputs and checkpoints                    |
| cache/DIGEST/...           | the same for the costly steps that all jobs on a corpus share  |
| results/ID/...             | the pieces of a job's labeling and model                       |
| requests/DIGEST            | `Request`                                                      |
| unswept/ID                 | nothing: asks for a sweep                                      |
| pools/QUEUE                | `Pool`, rewritten by each worker that starts                   |
"""

import re
import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mottle.errors import InputError, MottleError
from mottle.jobs.pieces import Piece, StoredFile
from mottle.jobs.store import Store
from mottle.registry import PluginInfo

Collection = Literal["corpora", "models", "labelings"]

ID = re.compile(r"[0-9a-z-]{1,64}")


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """Ids sort by the time of their making."""
    moment = now()
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond:05x}{secrets.token_hex(3)}"


def id_in(name: str, collection: str) -> str:
    """The id in a resource name that a user sent, which is then safe in a key."""
    prefix, _, id = name.partition("/")
    if prefix != collection or not ID.fullmatch(id):
        raise InputError(f"{name[:100]!r} is not of the form {collection}/ID")
    return id


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1

    @classmethod
    def read(cls, store: Store, key: str) -> Self | None:
        content = store.get(key)
        try:
            return None if content is None else cls.model_validate_json(content)
        except ValidationError:
            raise MottleError(f"{key} is damaged, or was written by a later Mottle") from None

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Manifest(Record):
    """The files of a corpus or a model. Those of a labeling are bundles, which hold its files."""

    files: list[StoredFile]


class Resource(Record):
    name: str
    manifest: str
    file_count: int
    size_bytes: int
    kind: str | None = None
    """Of a model."""
    create_time: datetime = Field(default_factory=now)


class Job(Record):
    id: str
    task: str
    options: dict[str, Any]
    """Settled, so that no later default changes them."""
    corpus: str
    manifest: str
    """Of the corpus, which may be deleted while the job runs."""
    attachments: dict[str, StoredFile]
    models: list[str]
    """The stored models among the attachments."""
    queue: str
    create_time: datetime = Field(default_factory=now)


class Outcome(Record):
    code: str
    """The name of a gRPC status code."""
    message: str = ""
    labeling: str = ""
    model: str = ""
    end_time: datetime = Field(default_factory=now)


class Receipt(Record):
    """Says that a step is done, and where its output lies."""

    note: dict[str, Any]
    pieces: tuple[Piece, ...]
    file_count: int = 0
    file_bytes: int = 0
    model: StoredFile | None = None
    """A copy of the model among the output's files, which can outlive the labeling."""


class Request(Record):
    """What a request id has been used for."""

    id: str
    fingerprint: str


class Pool(Record):
    """What the workers of a queue can run. It is remembered while they are scaled to zero."""

    queue: str
    plugins: list[PluginInfo]
