"""The part of the client that looks after corpora, models and labelings."""

import hashlib
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from google.longrunning import operations_pb2 as lro
from google.longrunning.operations_pb2_grpc import OperationsStub

from mottle.client.channel import Connection, ServiceError
from mottle.client.upload import upload
from mottle.client.views import Resource
from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.progress import Progress, Watcher
from mottle.result import StrPath
from mottle.v1 import storage_pb2
from mottle.v1.jobs_pb2_grpc import JobServiceStub
from mottle.v1.storage_pb2_grpc import StorageServiceStub

if TYPE_CHECKING:
    from mottle.models import Model

T = TypeVar("T")

_SINGULAR = {"corpora": "Corpus", "models": "Model", "labelings": "Labeling"}
_FILES_A_MESSAGE = 1000
_MODEL_NAME = re.compile(r"models/[0-9a-z-]+")


class StorageClient:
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

    def upload(
        self, source: Any, *, progress: Watcher | None = None, request_id: str | None = None
    ) -> Resource:
        """Store an input as a new corpus, sending only what the service does not hold."""
        return self._store(corpus_of(source), progress, request_id or uuid.uuid4().hex)

    def upload_model(self, model: "Model | StrPath", *, request_id: str | None = None) -> Resource:
        """Store a model, given as an object, a file or a result folder."""
        return self._store_model(model, request_id or uuid.uuid4().hex)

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

    def _store_model(self, model: "Model | StrPath", request_id: str | None) -> Resource:
        from mottle.models import model_file  # loads NumPy

        def create(files: Sequence[storage_pb2.File]) -> storage_pb2.Model:
            files[0].ClearField("path")
            id = request_id or files[0].sha256
            request = storage_pb2.CreateModelRequest(file=files[0], request_id=id)
            return self._call(self._storage.CreateModel, request)

        return Resource.of(self._send([model_file(model)], None, create))

    def _model_name(self, model: "Model | StrPath") -> str:
        """`models/ID` is a stored model, unless there is such a path. Any other is uploaded."""
        if isinstance(model, str) and _MODEL_NAME.fullmatch(model) and not Path(model).exists():
            return model
        return self._store_model(model, None).name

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


def corpus_of(source: Any, exclude: Sequence[str] = ()) -> Corpus:
    if isinstance(source, Corpus):
        return source.without(exclude)
    if isinstance(source, str | os.PathLike):
        return Corpus.from_path(source, exclude)
    from mottle.inputs import as_corpus  # loads NumPy

    return as_corpus(source, exclude)
