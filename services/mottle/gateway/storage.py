"""StorageService: corpora, models and labelings."""

import asyncio
import io
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import islice
from typing import IO, Any

from google.protobuf.empty_pb2 import Empty

from mottle.bundle import Bundle
from mottle.corpus import Corpus
from mottle.errors import InputError
from mottle.gateway.calls import Context, blocking
from mottle.gateway.uploads import Uploads, fingerprint
from mottle.jobs.backend import Backend
from mottle.jobs.catalog import MODEL_FILE
from mottle.jobs.pieces import PIECE_BYTES, LostError, Source
from mottle.jobs.records import Collection, Resource
from mottle.v1 import storage_pb2 as pb
from mottle.v1.storage_pb2_grpc import StorageServiceServicer

_CHUNK_BYTES = 2**20
_PUTS = 8
"""How many of one upload's blobs are stored at once, if they are small."""


class StorageService(StorageServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._catalog = backend.catalog
        self._uploads = Uploads(backend)

    @blocking
    def FindMissingBlobs(self, request: pb.FindMissingBlobsRequest) -> pb.FindMissingBlobsResponse:
        return pb.FindMissingBlobsResponse(sha256=self._uploads.missing(request.sha256))

    async def UploadBlobs(
        self, request_iterator: AsyncIterator[pb.UploadBlobsRequest], context: Context
    ) -> pb.UploadBlobsResponse:
        total = 0
        puts: dict[asyncio.Task[None], int] = {}
        try:
            async for blob in request_iterator:
                content = blob.data
                total += len(content)
                self._uploads.check_size(0, total)
                put = asyncio.to_thread(self._uploads.put, blob.sha256, content)
                puts[asyncio.create_task(put)] = len(content)
                while len(puts) >= _PUTS or sum(puts.values()) > PIECE_BYTES:
                    done, _ = await asyncio.wait(puts, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
                        del puts[task]
            await asyncio.gather(*puts)
        finally:
            await asyncio.gather(*puts, return_exceptions=True)
        return pb.UploadBlobsResponse(size_bytes=total)

    @blocking
    def ValidateCorpus(self, request: pb.ValidateCorpusRequest) -> Empty:
        self._uploads.check_size(request.file_count, request.size_bytes)
        return Empty()

    async def CreateCorpus(
        self, request_iterator: AsyncIterator[pb.CreateCorpusRequest], context: Context
    ) -> pb.Corpus:
        files: list[pb.File] = []
        last = pb.CreateCorpusRequest()
        async for last in request_iterator:
            files += last.files
            self._uploads.check_size(len(files), 0)
        # A call that was cancelled looks like one that ended, so only the count commits it.
        if last.file_count != len(files):
            raise InputError(f"{len(files)} files came, but file_count is {last.file_count}")
        corpus = await asyncio.to_thread(self._create, "corpora", files, last.request_id)
        return pb.Corpus(**_fields(corpus))

    @blocking
    def GetCorpus(self, request: pb.GetCorpusRequest) -> pb.Corpus:
        return pb.Corpus(**_fields(self._catalog.get("corpora", request.name)))

    @blocking
    def ListCorpora(self, request: pb.ListCorporaRequest) -> pb.ListCorporaResponse:
        return pb.ListCorporaResponse(**self._page("corpora", request))

    @blocking
    def DeleteCorpus(self, request: pb.DeleteCorpusRequest) -> Empty:
        self._catalog.delete("corpora", request.name)
        return Empty()

    @blocking
    def CreateModel(self, request: pb.CreateModelRequest) -> pb.Model:
        request.file.path = MODEL_FILE
        return pb.Model(**_fields(self._create("models", [request.file], request.request_id)))

    @blocking
    def GetModel(self, request: pb.GetModelRequest) -> pb.Model:
        return pb.Model(**_fields(self._catalog.get("models", request.name)))

    @blocking
    def ListModels(self, request: pb.ListModelsRequest) -> pb.ListModelsResponse:
        return pb.ListModelsResponse(**self._page("models", request))

    @blocking
    def DeleteModel(self, request: pb.DeleteModelRequest) -> Empty:
        self._catalog.delete("models", request.name)
        return Empty()

    def DownloadModel(
        self, request: pb.DownloadModelRequest, context: Context
    ) -> AsyncIterator[pb.FileChunk]:
        return _off_the_loop(self._download("models", request.name))

    @blocking
    def GetLabeling(self, request: pb.GetLabelingRequest) -> pb.Labeling:
        return pb.Labeling(**_fields(self._catalog.get("labelings", request.name)))

    @blocking
    def ListLabelings(self, request: pb.ListLabelingsRequest) -> pb.ListLabelingsResponse:
        return pb.ListLabelingsResponse(**self._page("labelings", request))

    @blocking
    def DeleteLabeling(self, request: pb.DeleteLabelingRequest) -> Empty:
        self._catalog.delete("labelings", request.name)
        return Empty()

    def DownloadLabeling(
        self, request: pb.DownloadLabelingRequest, context: Context
    ) -> AsyncIterator[pb.FileChunk]:
        return _off_the_loop(self._download("labelings", request.name))

    def _create(
        self, collection: Collection, files: Sequence[pb.File], request_id: str
    ) -> Resource:
        id = self._catalog.id_for(collection, request_id, fingerprint(files))
        if existing := Resource.read(self._backend.store, f"{collection}/{id}"):
            return existing
        source = Source(self._backend.store)
        with self._backend.exclusion.adding() as flag:
            stored = {file.name: file for file in self._uploads.resolve(files, flag)}
            corpus = Corpus(source.file(stored[file.path]) for file in files)
            flag.renew()
            return self._catalog.add(collection, id, [stored[file.name] for file in corpus])

    def _page(
        self,
        collection: Collection,
        request: pb.ListCorporaRequest | pb.ListModelsRequest | pb.ListLabelingsRequest,
    ) -> dict[str, Any]:
        resources, token = self._catalog.page(collection, request.page_size, request.page_token)
        return {collection: list(map(_fields, resources)), "next_page_token": token}

    def _download(self, collection: Collection, name: str) -> Iterator[pb.FileChunk]:
        source = Source(self._backend.store)
        try:
            for file in self._catalog.files(self._catalog.get(collection, name).manifest):
                with source.open(file.pieces) as stream:
                    if collection == "models":
                        yield from _chunks(file.name, stream)
                        continue
                    for path, content in Bundle.read(stream).files.items():
                        yield from _chunks(path, io.BytesIO(content))
        except LostError:
            self._catalog.get(collection, name)  # it may have been deleted meanwhile
            raise


def _fields(resource: Resource) -> dict[str, Any]:
    return resource.model_dump(exclude={"format", "manifest"}, exclude_none=True)


def _chunks(path: str, stream: IO[bytes]) -> Iterator[pb.FileChunk]:
    yield pb.FileChunk(path=path, data=stream.read(_CHUNK_BYTES))  # even for an empty file
    while data := stream.read(_CHUNK_BYTES):
        yield pb.FileChunk(path=path, data=data)


async def _off_the_loop(chunks: Iterator[pb.FileChunk]) -> AsyncIterator[pb.FileChunk]:
    def take() -> list[pb.FileChunk]:
        return list(islice(chunks, 8))

    while taken := await asyncio.to_thread(take):
        for chunk in taken:
            yield chunk
