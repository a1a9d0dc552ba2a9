"""`index`: read texts, find their semantic space and its clusters, and place every document."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.errors import InputError
from mottle.kmeans import kmeans, nearest
from mottle.models import read_model
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request, Task
from mottle.text.collection import Collection, read_step
from mottle.text.index_model import Index
from mottle.text.nearest import unit_rows
from mottle.text.options import IndexOptions, TextReading
from mottle.text.reports import index_report
from mottle.text.svd import truncated_svd
from mottle.text.weights import global_weights, weighted

_CLUSTER_SAMPLE = 10_000
_PLAIN_RANK = 100
"""Up to here the last dimension may be far above the noise, so none is faded."""


def resolve(request: Request[IndexOptions]) -> IndexOptions:
    if "model" in request.attachments:
        changed = request.options.model_dump(exclude_defaults=True).keys()
        if fixed := changed - TextReading.model_fields.keys() - request.instances.keys():
            raise InputError(
                f"option {min(fixed)}: an index keeps its own when documents are added"
            )
    return request.options


def plan(request: Request[IndexOptions], plugins: Plugins, notes: Notes) -> Plan:
    if "model" in request.attachments:
        index = read_model(request.attachments["model"])
        if not isinstance(index, Index):
            raise InputError(f"documents can be added to an index, not a model of {index.kind}")
        return (yield from _fold_in(index, request, plugins, keep=True))
    read = read_step(request, plugins)
    yield [read]
    key = key_of("index", read.key, request.options.model_dump())
    fit = Step("fit", key, partial(_fit, read, request.options, plugins))
    yield [fit]
    return [fit]


def apply(index: Index, request: Request[Any], plugins: Plugins, notes: Notes) -> Plan:
    """Give new documents the index's clusters."""
    return _fold_in(index, request, plugins, keep=False)


def _fold_in(index: Index, request: Request[Any], plugins: Plugins, *, keep: bool) -> Plan:
    def label(context: Context) -> Bundle:
        documents = Collection.load(read, context)
        if keep:
            _check_ids(documents, index)
        documents = documents.within(index.vocabulary)
        points = index.embed(documents.counts, context.threads)
        return _result(index, documents, points, context, keep=keep)

    read = read_step(request, plugins, first=len(index) if keep else 0)
    yield [read]
    labels = Step(
        "label", key_of("fold", read.key, request.attachments["model"].sha256, keep), label
    )
    yield [labels]
    return [labels]


def _fit(read: Step, options: IndexOptions, plugins: Plugins, context: Context) -> Bundle:
    documents = Collection.load(read, context).pruned(plugins, options.words)
    _check_ids(documents)
    counts, rng = documents.counts, np.random.default_rng(options.seed)
    weights = global_weights(counts, options.weights)
    values, vectors = truncated_svd(
        weighted(counts, options.weights, weights),
        min(options.rank, *counts.shape),
        rng,
        threads=context.threads,
        advance=lambda fraction: context.advance(0.8 * fraction),
    )
    rank = np.count_nonzero(values)
    tapered = options.taper and _PLAIN_RANK < rank == options.rank < min(counts.shape)
    nothing = np.zeros((0, rank), np.float32)
    index = Index(
        plugins.describe("features"),
        documents.vocabulary,
        options.weights,
        weights,
        np.ascontiguousarray(vectors[:, :rank], np.float32),
        values[:rank].astype(np.float32),
        _taper(values) if tapered else np.ones(rank, np.float32),
        centres=nothing,
        ids=[],
        excerpts=[],
        vectors=nothing,
    )
    points = index.embed(counts, context.threads)
    centres = _centres(points, options.topics, rng, context.threads, lambda _: context.advance(0.9))
    return _result(replace(index, centres=centres), documents, points, context, keep=True)


def _taper(values: Floats) -> Floats:
    """The root of the share of each dimension's energy that is signal, as in a Wiener filter.

    The last dimension is taken to be nearly all noise.
    """
    return np.asarray(np.sqrt(1 - 0.98 * (values[-1] / values) ** 2), np.float32)


def _centres(
    points: Floats,
    count: int,
    rng: np.random.Generator,
    threads: int,
    advance: Callable[[float], None],
) -> Floats:
    placed = rng.permutation(np.flatnonzero(points.any(axis=1)))
    sample = points[placed[: max(_CLUSTER_SAMPLE, 10 * count)]]
    centres = unit_rows(kmeans(sample, count, rng, threads=threads, advance=advance))
    sizes = np.bincount(nearest(sample, centres, threads), minlength=len(centres))
    return centres[np.argsort(-sizes, kind="stable")]


def _check_ids(documents: Collection, index: Index | None = None) -> None:
    if (name := documents.first_duplicate()) is not None:
        raise InputError(f"two documents have the id {name!r}; --id-column '' numbers them instead")
    if index and (name := documents.first_duplicate(index.ids)) is not None:
        raise InputError(f"the index has a document with the id {name!r} already")


def _result(
    index: Index, documents: Collection, points: Floats, context: Context, *, keep: bool
) -> Bundle:
    clusters, cosines = index.classify(points)
    context.advance(0.95)
    note = documents.account(clusters)
    note["summary"] |= {"rank": len(index.taper), "topics": len(index.centres)}
    files = {"labels.csv": documents.labels(clusters, cosines)}
    files["report.html"] = index_report(index, documents, points, clusters, cosines, note)
    if keep:
        context.advance(0.97)
        files["model.mottle"] = index.extended(documents.ids, documents.excerpts, points).to_bytes()
    return Bundle(note, files=files)


TASK = Task(IndexOptions, resolve, plan, frozenset({"model"}))
