"""What the reports of `topics` and `index` show."""

from typing import Any

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.report.page import render
from mottle.text.collection import Collection
from mottle.text.index_model import Index
from mottle.text.layout import flatten
from mottle.text.topic_model import TopicModel
from mottle.text.vocabulary import largest

_WORDS = 12
_EXAMPLES = 3
_DOTS = 600
_NAMED_ON_MAP = 20


def topics_report(
    model: TopicModel,
    documents: Collection,
    topics: Integers,
    confidences: Floats,
    shares: Floats,
    coherences: Floats,
    perplexity: float | None,
    note: dict[str, Any],
) -> bytes:
    rows = zip(
        shares.tolist(),
        model.top_words(_WORDS),
        _examples(documents, topics, confidences, len(shares)),
        strict=True,
    )
    return render(
        "text_topics.html", rows=list(rows), coherences=coherences, perplexity=perplexity, **note
    )


def index_report(
    index: Index,
    documents: Collection,
    points: Floats,
    clusters: Integers,
    cosines: Floats,
    note: dict[str, Any],
) -> bytes:
    placed, count = np.flatnonzero(clusters >= 0), len(index.centres)
    shares = np.bincount(clusters[placed], minlength=count) / max(len(placed), 1)
    # A cluster is named by what sets it apart from the others.
    apart = index.centres - index.centres.mean(axis=0) * (count > 1)
    words = [index.vocabulary.strongest(index.term_vectors @ each, _WORDS) for each in apart]
    rows = zip(shares.tolist(), words, _examples(documents, clusters, cosines, count), strict=True)

    shown = np.random.default_rng(0).permutation(placed)[:_DOTS]
    places = flatten(points[shown])
    dots = [
        (x, y, clusters[row], documents.ids[row], documents.excerpts[row])
        for (x, y), row in zip(places.tolist(), shown, strict=True)
    ]
    names = [
        (*_middle(places[clusters[shown] == cluster]), words[cluster][:2])
        for cluster in np.unique(clusters[shown])[:_NAMED_ON_MAP]
    ]
    values = index.singular_values.tolist()
    return render("text_index.html", rows=list(rows), dots=dots, names=names, values=values, **note)


def _examples(
    documents: Collection, topics: Integers, confidences: Floats, count: int
) -> list[list[tuple[str, str]]]:
    """The id and the first words of each topic's most typical documents."""
    order = np.argsort(topics, kind="stable")
    members = np.split(order, np.searchsorted(topics[order], np.arange(count)))[1:]
    # Of a few spare candidates, those that do not begin alike: corpora are full of copies.
    examples = []
    for rows in members:
        distinct: dict[str, tuple[str, str]] = {}
        for row in rows[largest(confidences[rows], 5 * _EXAMPLES)]:
            name, excerpt = documents.ids[row], documents.excerpts[row]
            distinct.setdefault(excerpt or name, (name, excerpt))
        examples.append(list(distinct.values())[:_EXAMPLES])
    return examples


def _middle(places: Floats) -> list[float]:
    """The place with the others closest around it, which an average may not be."""
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    middle: list[float] = places[np.sqrt(distances).sum(axis=1).argmin()].tolist()
    return middle
