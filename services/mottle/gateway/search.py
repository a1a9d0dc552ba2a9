"""SearchService: queries answered from indexes that are kept in memory."""

import threading
from typing import TYPE_CHECKING

from mottle.errors import InputError
from mottle.gateway.calls import blocking
from mottle.jobs.backend import Backend
from mottle.jobs.errors import LimitError
from mottle.jobs.pieces import Source
from mottle.jobs.records import Resource
from mottle.models import read_model
from mottle.v1 import search_pb2 as pb
from mottle.v1.search_pb2_grpc import SearchServiceServicer

if TYPE_CHECKING:
    from mottle.text.index_model import Index

_MAX_HITS = 100_000


class SearchService(SearchServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._indexes: dict[str, tuple[Index, int]] = {}
        """With its size, by its manifest; the one used longest ago comes first."""
        self._touching = threading.Lock()
        self._loading = threading.Lock()

    @blocking
    def Search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        index = self._index(self._backend.catalog.get("models", request.model))
        top = request.top if request.HasField("top") else 10
        find = {
            pb.SEARCH_KIND_UNSPECIFIED: index.search,
            pb.SEARCH_KIND_WORDS: index.search,
            pb.SEARCH_KIND_DOCUMENTS: index.similar_documents,
            pb.SEARCH_KIND_TERMS: index.similar_terms,
        }.get(request.kind)
        if find is None:
            raise InputError(f"unknown kind of search {request.kind}")
        if len(request.queries) * top > _MAX_HITS:
            raise LimitError(f"a call may ask for at most {_MAX_HITS:,} hits in all")
        response = pb.SearchResponse()
        for hits, unknown in find(list(request.queries), top):
            response.matches.add(hits=[hit._asdict() for hit in hits], unknown=unknown)
        return response

    def _index(self, model: Resource) -> "Index":
        if (index := self._cached(model.manifest)) is None:
            with self._loading:
                if (index := self._cached(model.manifest)) is None:
                    index = self._load(model)
        return index

    def _cached(self, digest: str) -> "Index | None":
        with self._touching:
            if digest not in self._indexes:
                return None
            self._indexes[digest] = self._indexes.pop(digest)
            return self._indexes[digest][0]

    def _load(self, model: Resource) -> "Index":
        from mottle.text.index_model import Index

        room = self._backend.settings.search_cache_bytes
        if model.size_bytes > room:
            raise LimitError(f"this service searches indexes of at most {room:,} bytes")
        source = Source(self._backend.store)
        with source.vouched():
            index = read_model(source.file(self._backend.catalog.files(model.manifest)[0]))
        if not isinstance(index, Index):
            raise InputError(f"{model.name} is not a text index")
        with self._touching:
            self._indexes[model.manifest] = (index, model.size_bytes)
            while sum(size for _, size in self._indexes.values()) > room:
                del self._indexes[next(iter(self._indexes))]
        return index
