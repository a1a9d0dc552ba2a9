"""SearchService: queries answered from indexes that are kept in memory."""

import threading
from typing import TYPE_CHECKING

from mottle.errors import InputError
from mottle.gateway.calls import blocking
from mottle.jobs.backend import Backend
from mottle.jobs.errors import LimitError
from mottle.jobs.monitoring import repeat
from mottle.jobs.pieces import Source
from mottle.models import read_model
from mottle.text.matches import Kind
from mottle.v1 import search_pb2 as pb
from mottle.v1.search_pb2_grpc import SearchServiceServicer

if TYPE_CHECKING:
    from mottle.text.index_model import Index

_MAX_HITS = 100_000
_KINDS: dict[int, Kind] = {
    pb.SEARCH_KIND_UNSPECIFIED: "words",
    pb.SEARCH_KIND_WORDS: "words",
    pb.SEARCH_KIND_DOCUMENTS: "documents",
    pb.SEARCH_KIND_TERMS: "terms",
}


class SearchService(SearchServiceServicer):
    """A search of an index in memory never waits for the store: a chore looks out for deletions."""

    def __init__(self, backend: Backend, stopping: threading.Event) -> None:
        self._backend = backend
        self._indexes: dict[str, tuple[Index, int]] = {}
        """With its size, by its name; the one used longest ago comes first."""
        self._touching = threading.Lock()
        self._loading = threading.Lock()
        repeat(self._drop_deleted, backend.settings.lease_seconds / 10, stopping)

    @blocking
    def Search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        top = request.top if request.HasField("top") else 10
        if request.kind not in _KINDS:
            raise InputError(f"unknown kind of search {request.kind}")
        if len(request.queries) * top > _MAX_HITS:
            raise LimitError(f"a call may ask for at most {_MAX_HITS:,} hits in all")
        index, response = self._index(request.model), pb.SearchResponse()
        for hits, unknown in index.find(_KINDS[request.kind], list(request.queries), top):
            response.matches.add(hits=[hit._asdict() for hit in hits], unknown=unknown)
        return response

    def _index(self, name: str) -> "Index":
        if (index := self._cached(name)) is None:
            with self._loading:
                if (index := self._cached(name)) is None:
                    index = self._load(name)
        return index

    def _cached(self, name: str) -> "Index | None":
        with self._touching:
            if name not in self._indexes:
                return None
            self._indexes[name] = self._indexes.pop(name)
            return self._indexes[name][0]

    def _load(self, name: str) -> "Index":
        from mottle.text.index_model import Index

        catalog, room = self._backend.catalog, self._backend.settings.search_cache_bytes
        model = catalog.get("models", name)
        if model.kind != Index.kind:
            raise InputError(f"{name} is a model of {model.kind}; `mottle index` builds an index")
        if model.size_bytes > room:
            raise LimitError(f"this service searches indexes of at most {room:,} bytes")
        source = Source(self._backend.store)
        with source.vouched():
            index = read_model(source.file(catalog.files(model.manifest)[0]))
        assert isinstance(index, Index)
        with self._touching:
            self._indexes[name] = (index, model.size_bytes)
            while sum(size for _, size in self._indexes.values()) > room:
                del self._indexes[next(iter(self._indexes))]
        return index

    def _drop_deleted(self) -> None:
        with self._touching:
            names = list(self._indexes)
        for name in names:
            if self._backend.store.size(name) is None:
                with self._touching:
                    self._indexes.pop(name, None)
