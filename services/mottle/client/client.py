"""Run tasks on a service as the library runs them here."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from mottle.client.jobs import Attachments, JobClient
from mottle.client.storage import corpus_of
from mottle.client.views import Resource
from mottle.corpus import File
from mottle.errors import InputError
from mottle.progress import Watcher
from mottle.result import Result, StrPath
from mottle.text.matches import Hit, Kind, Matches
from mottle.v1 import search_pb2
from mottle.v1.search_pb2_grpc import SearchServiceStub

if TYPE_CHECKING:
    from mottle.models import Model

_HITS_A_CALL = 100_000


class Client(JobClient):
    """A connection to the service at `address`, HOST:PORT.

    The arguments default to MOTTLE_SERVER, MOTTLE_TOKEN and MOTTLE_TLS_CA. Beyond loopback the
    connection is always TLS. A service that goes away is waited for, for `patience` seconds.

    The tasks take what the library's functions take, with plugins given by name. A source may
    also be a stored corpus, as `upload` returns it, and a model a stored one, `models/ID`.
    """

    def discover(self, source: Any, out: StrPath | None = None, **options: Any) -> Result:
        """`mottle.discover`, on the service."""
        return self._task("discover", source, out, **options)

    def topics(
        self,
        source: Any,
        out: StrPath | None = None,
        *,
        vocabulary: Iterable[str] | None = None,
        **options: Any,
    ) -> Result:
        """`mottle.topics`, on the service."""
        return self._task("topics", _texts(source, vocabulary), out, **options)

    def index(
        self,
        source: Any,
        out: StrPath | None = None,
        *,
        vocabulary: Iterable[str] | None = None,
        add_to: "Model | StrPath | None" = None,
        **options: Any,
    ) -> Result:
        """`mottle.index`, on the service."""
        attachments = {} if add_to is None else {"model": self._model_name(add_to)}
        return self._task("index", _texts(source, vocabulary), out, attachments, **options)

    def train(
        self, source: Any, out: StrPath | None = None, *, labels: Any = None, **options: Any
    ) -> Result:
        """`mottle.train`, on the service."""
        source, attachments = _suited("classifier", source, labels)
        return self._task("train", source, out, attachments, **options)

    def apply(
        self,
        model: "Model | StrPath",
        source: Any,
        out: StrPath | None = None,
        *,
        labels: Any = None,
        **options: Any,
    ) -> Result:
        """`mottle.apply`, on the service."""
        stored = self.get(self._model_name(model))
        source, truth = _suited(stored.kind, source, labels)
        return self._task("apply", source, out, {"model": stored.name, **truth}, **options)

    def search(
        self,
        model: "Model | StrPath",
        queries: Sequence[str],
        top: int = 10,
        *,
        kind: Kind = "words",
    ) -> list[Matches]:
        """The best matches for each query, in an index that is stored or else is uploaded."""
        if isinstance(queries, str):
            raise InputError("queries should be a list of strings, not one string")
        if not 1 <= top <= _HITS_A_CALL:
            raise InputError(f"top should be from 1 to {_HITS_A_CALL:,} on a service, got {top}")
        if kind not in get_args(Kind):
            raise InputError(f"kind should be one of {', '.join(get_args(Kind))}, got {kind!r}")
        stub, name = SearchServiceStub(self._connection.channel), self._model_name(model)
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

    def _task(
        self,
        task: str,
        source: Any,
        out: StrPath | None,
        attachments: Attachments = None,
        *,
        exclude: Sequence[str] = (),
        overwrite: bool = False,
        threads: int | None = None,
        progress: Watcher | None = None,
        **options: Any,
    ) -> Result:
        """`threads` is ignored: the workers have their own, and no label depends on it."""
        if not isinstance(source, Resource):
            source = corpus_of(source, exclude)
        elif exclude:
            raise InputError("exclude does not apply to a stored corpus")
        delivery: dict[str, Any] = {"out": out, "overwrite": overwrite, "progress": progress}
        return self.run(task, source, options, attachments=attachments, **delivery)


def _texts(source: Any, vocabulary: Iterable[str] | None) -> Any:
    from mottle.text.sources import as_text_corpus  # loads NumPy

    stored = isinstance(source, Resource) and vocabulary is None
    return source if stored else as_text_corpus(source, vocabulary)


def _suited(kind: str, source: Any, labels: Any) -> tuple[Any, dict[str, File]]:
    if not isinstance(source, Resource):
        from mottle.library import suited  # loads NumPy

        return suited(kind, source, labels)
    if not isinstance(labels, str | os.PathLike | None):
        raise InputError("the labels of a stored corpus should be a file's path")
    return source, {} if labels is None else {"labels": File.from_path(Path(labels))}
