"""A semantic index: documents and terms as points of the space that LSA finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.text import TextExtractor, checked_terms
from mottle.errors import InputError
from mottle.models import Model
from mottle.parallel import thread_map
from mottle.registry import Plugins
from mottle.text.counts import Counts, bands
from mottle.text.matches import Hit, Kind, Matches
from mottle.text.nearest import Neighbours, unit_rows
from mottle.text.options import Scheme
from mottle.text.vocabulary import Vocabulary, packed, unpacked
from mottle.text.weights import local_weights

_OUTSIDE = 1e-4
"""A text with less than this share of its length in the space has no direction there."""
_NUMBERS = ("term_weights", "term_vectors", "singular_values", "taper", "centres", "vectors")


@dataclass(frozen=True, repr=False, eq=False)
class Index(Model):
    """N documents and W terms in R dimensions, with K clusters. Safe to share between threads."""

    kind = "index"

    plugins: dict[str, Any]
    vocabulary: Vocabulary
    weights: Scheme
    term_weights: Floats
    """(W,): each term's global weight."""
    term_vectors: Floats
    """(W, R): the right singular vectors."""
    singular_values: Floats
    """(R,)"""
    taper: Floats
    """(R,): how much each dimension counts in a cosine."""
    centres: Floats
    """(K, R): the clusters, the largest first."""
    ids: Sequence[str]
    excerpts: Sequence[str]
    vectors: Floats
    """(N, R): the documents, of length 1, or 0 for one with no known word."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        sizes = len(self), len(self.vocabulary), len(self.taper)
        return "<Index of {:,} documents and {:,} terms at rank {}>".format(*sizes)

    def search(self, queries: Sequence[str], top: int = 10) -> list[Matches]:
        """For each query, the `top` documents that are nearest in meaning."""
        return self.find("words", queries, top)

    def similar_documents(self, ids: Sequence[str], top: int = 10) -> list[Matches]:
        """For each document of the index, the `top` others that are most like it."""
        return self.find("documents", ids, top)

    def similar_terms(self, words: Sequence[str], top: int = 10) -> list[Matches]:
        """For each word or phrase, the `top` other terms that are used most like it."""
        return self.find("terms", words, top)

    def find(self, kind: Kind, queries: Sequence[str], top: int = 10) -> list[Matches]:
        """Any of the three searches."""
        if kind not in get_args(Kind):
            raise InputError(f"kind should be one of {', '.join(get_args(Kind))}, got {kind!r}")
        if isinstance(queries, str):
            raise InputError("queries should be a list of strings, got one string")
        if top < 1:
            raise InputError(f"top should be at least 1, got {top}")
        answer = {"words": self._by_words, "documents": self._by_document, "terms": self._by_terms}
        return [answer[kind](str(query), top) for query in queries]

    def embed(self, counts: Counts, threads: int) -> Floats:
        """(D, R): fold documents into the space, from their counts of the index's terms."""
        vectors = np.empty((counts.shape[0], len(self.taper)), np.float32)

        def place(rows: slice) -> None:
            band = counts[rows]
            band.data = local_weights(band.data, self.weights) * self.term_weights[band.indices]
            lengths = np.sqrt(band.power(2).sum(axis=1))
            vectors[rows] = unit_rows(band @ self.term_vectors * self.taper, _OUTSIDE * lengths)

        thread_map(place, list(bands(len(vectors), 2048)), threads)
        return vectors

    def classify(self, vectors: Floats) -> tuple[Integers, Floats]:
        """Each document's cluster, or -1 if it has no direction, and its cosine with the centre."""
        clusters, cosines = np.empty(len(vectors), int), np.empty(len(vectors), np.float32)
        for rows in bands(len(vectors), 2048):
            closeness = vectors[rows] @ self.centres.T
            clusters[rows] = np.where(vectors[rows].any(axis=1), closeness.argmax(axis=1), -1)
            cosines[rows] = closeness.max(axis=1).clip(0, 1)
        return clusters, cosines

    def extended(self, ids: Sequence[str], excerpts: Sequence[str], vectors: Floats) -> Self:
        return replace(
            self,
            ids=[*self.ids, *ids],
            excerpts=[*self.excerpts, *excerpts],
            vectors=np.concatenate([self.vectors, vectors]) if len(self) else vectors,
        )

    def _by_words(self, query: str, top: int) -> Matches:
        terms, values, unknown = self._parse(query)
        point: Floats = (values @ self.term_vectors[terms] * self.taper)[None]
        point = unit_rows(point, _OUTSIDE * float(np.linalg.norm(values)))
        return Matches(self._documents_near(point[0], top), unknown)

    def _by_document(self, name: str, top: int) -> Matches:
        if name not in self._rows:
            raise InputError(f"the index has no document {name!r}")
        hits = self._documents_near(self.vectors[self._rows[name]], top + 1)
        return Matches([hit for hit in hits if hit.name != name][:top], [])

    def _by_terms(self, query: str, top: int) -> Matches:
        terms, _, unknown = self._parse(query)
        point = unit_rows(self._terms.vectors[terms].sum(axis=0, keepdims=True))[0]
        if not point.any():
            return Matches([], unknown)
        rows, scores = self._terms.find(point, top + len(terms))
        found = zip(rows.tolist(), scores.tolist(), strict=True)
        hits = [Hit(self.vocabulary.words[row], score) for row, score in found if row not in terms]
        return Matches(hits[:top], unknown)

    def _documents_near(self, point: Floats, top: int) -> list[Hit]:
        if not point.any():
            return []
        rows, scores = self._documents.find(point, top)
        found = zip(rows.tolist(), scores.tolist(), strict=True)
        return [Hit(self.ids[row], score, self.excerpts[row]) for row, score in found]

    def _parse(self, query: str) -> tuple[list[int], Floats, list[str]]:
        """The query's known terms, their weights, and its unknown words."""
        if self.vocabulary.columns:
            raise InputError("the index was built from a matrix without words; search by document")
        with self._plugins.use("features", TextExtractor) as extractor:
            uses = Counter(extractor.separate(query).split())
            terms = checked_terms(extractor, list(uses))
        counts: Counter[int] = Counter()
        unknown = []
        for word, term in zip(uses, terms, strict=True):
            if term in self.vocabulary.positions:
                counts[self.vocabulary.positions[term]] += uses[word]
            elif term:
                unknown.append(word)
        values = local_weights(np.array(list(counts.values()), np.float32), self.weights)
        return list(counts), values * self.term_weights[list(counts)], unknown

    @cached_property
    def _plugins(self) -> Plugins:
        return Plugins.restore(self.plugins, {})

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    @cached_property
    def _documents(self) -> Neighbours:
        return Neighbours(self.vectors)

    @cached_property
    def _terms(self) -> Neighbours:
        return Neighbours(unit_rows(self.term_vectors * (self.singular_values * self.taper)))

    def to_bundle(self) -> Bundle:
        arrays = {name: getattr(self, name) for name in _NUMBERS} | self.vocabulary.to_arrays()
        arrays |= {"ids": packed(self.ids), "excerpts": packed(self.excerpts)}
        return Bundle({"plugins": self.plugins, "weights": self.weights}, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        arrays, vocabulary = bundle.arrays, Vocabulary.from_bundle(bundle)
        ids, excerpts = unpacked(arrays["ids"]), unpacked(arrays["excerpts"])
        numbers = {name: np.ascontiguousarray(arrays[name], np.float32) for name in _NUMBERS}
        n, w, r, k = len(ids), len(vocabulary), len(numbers["taper"]), len(numbers["centres"])
        shapes = [(w,), (w, r), (r,), (r,), (k, r), (n, r)]
        if [each.shape for each in numbers.values()] != shapes or len(excerpts) != n:
            raise ValueError("the shapes do not match")
        if not all(np.isfinite([each.min(), each.max()]).all() for each in numbers.values()):
            raise ValueError("a number is not finite")
        if (weights := bundle.note["weights"]) not in get_args(Scheme):
            raise ValueError(f"unknown weights {weights!r}")
        return cls(
            bundle.note["plugins"], vocabulary, weights, ids=ids, excerpts=excerpts, **numbers
        )
