"""A corpus as counts: the step that `topics`, `index` and `apply` all begin with."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from mottle import limits
from mottle.arrays import Array, Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.text import TextExtractor
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.tables import to_csv
from mottle.readers.texts import NoDocumentsError, is_matrix, read_documents, read_matrix
from mottle.registry import Plugins
from mottle.steps import Context, Step, key_of
from mottle.tasks import Request
from mottle.text.counts import Counts, as_counts, merged
from mottle.text.options import TextReading
from mottle.text.sources import WORDS_FILE
from mottle.text.tally import Tally, Terms
from mottle.text.vocabulary import Vocabulary, packed, unpacked

_EXCERPT = 160


@dataclass(frozen=True)
class Collection:
    ids: Sequence[str]
    excerpts: Sequence[str]
    counts: Counts
    vocabulary: Vocabulary
    ignored: float = 0.0
    """Tokens that were read, but whose terms are not in the vocabulary."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def filled(self) -> Integers:
        """The documents that have a word."""
        return np.flatnonzero(np.diff(self.counts.indptr))

    def pruned(self, plugins: Plugins, most: int) -> Self:
        """Keep the `most` widespread terms within the extractor's cut-offs, in that order."""
        spread = np.bincount(self.counts.indices, minlength=len(self.vocabulary))
        with plugins.use("features", TextExtractor) as extractor:
            low, high = extractor.min_documents, extractor.max_share * len(self)
        order = np.lexsort((-self.counts.sum(axis=0), -spread))
        kept = order[((spread >= low) & (spread <= high))[order]][:most].tolist()
        if not kept:
            cause = "pass the frequency cut-offs" if spread.any() else "count, stop words aside"
            raise InputError(f"the documents have no words that {cause}")
        terms, words = self.vocabulary.terms, self.vocabulary.words
        terms, words = [terms[i] for i in kept], [words[i] for i in kept]
        columns = np.full(len(spread), -1)
        columns[kept] = np.arange(len(kept))
        return self._moved(columns, Vocabulary(terms, words, self.vocabulary.columns))

    def within(self, vocabulary: Vocabulary) -> Self:
        """The same documents in the terms of `vocabulary`. Other terms are dropped."""
        if (own := self.vocabulary.columns) != (wanted := vocabulary.columns):
            kinds = [f"a matrix of {n:,} unnamed columns" if n else "words" for n in (wanted, own)]
            raise InputError("the model was fitted on {}, and this input has {}".format(*kinds))
        known = vocabulary.positions
        columns = [known.get(term, -1) for term in self.vocabulary.terms]
        return self._moved(np.array(columns, int), vocabulary)

    def _moved(self, columns: Integers, vocabulary: Vocabulary) -> Self:
        counts = merged(self.counts, columns, len(vocabulary))
        ignored = self.counts.data.sum(dtype=float) - counts.data.sum(dtype=float)
        return replace(self, counts=counts, vocabulary=vocabulary, ignored=ignored)

    def first_duplicate(self, earlier: Sequence[str] = ()) -> str | None:
        uses = Counter([*earlier, *self.ids])
        return next((name for name in self.ids if uses[name] > 1), None)

    def labels(self, topics: Integers, confidences: Floats) -> bytes:
        """labels.csv. A document whose topic is -1 keeps its row, with empty cells."""
        columns = {"topic": topics, "confidence": confidences.astype(np.float64).round(4)}
        masked = {name: np.ma.masked_array(each, topics < 0) for name, each in columns.items()}
        return to_csv({"document": self.ids, **masked})

    def account(self, topics: Integers) -> dict[str, Any]:
        """A step's note: the sizes, and what was left out."""
        tokens, ignored = round(self.counts.data.sum(dtype=float)), round(self.ignored)
        empty, notices = int(np.sum(topics < 0)), []
        if ignored:
            notices.append(
                f"{ignored:,} of {tokens + ignored:,} words are not in the model's vocabulary, "
                "and were ignored"
            )
        if empty:
            notices.append(f"{empty:,} of {len(self):,} documents have no known word, so no topic")
        summary = {"documents": len(self), "empty_documents": empty, "terms": len(self.vocabulary)}
        return {
            "summary": summary | {"tokens": tokens, "ignored_tokens": ignored},
            "notices": notices,
        }

    def to_arrays(self) -> dict[str, Array]:
        counts = self.counts
        arrays = {"ids": packed(self.ids), "excerpts": packed(self.excerpts)}
        entries = {"values": counts.data, "indices": counts.indices, "starts": counts.indptr}
        return arrays | entries | self.vocabulary.to_arrays()

    @classmethod
    def load(cls, read: Step, context: Context) -> Self:
        with context.load(read) as bundle:
            arrays, vocabulary = bundle.arrays, Vocabulary.from_bundle(bundle)
            ids, excerpts = unpacked(arrays["ids"]), unpacked(arrays["excerpts"])
            entries = arrays["values"], arrays["indices"], arrays["starts"]
        counts = sparse.csr_array(entries, (len(ids), len(vocabulary)))
        return cls(ids, excerpts, as_counts(counts), vocabulary)


def read_step(request: Request[Any], plugins: Plugins, first: int = 0) -> Step:
    """Count every term of the corpus. Documents without ids are numbered from `first`."""
    files = request.corpus.files
    reading = request.options.model_dump(include=set(TextReading.model_fields))
    contents = [(file.name, file.sha256) for file in files]
    key = key_of("read", contents, reading, first, plugins.describe("features"))

    def run(context: Context) -> Bundle:
        documents, skipped = read_collection(files, plugins, reading, first, context.advance)
        alone = documents.ids == [files[0].name]
        notices = [f"{files[0].name} is one document; --lines takes each line as one"] * alone
        return Bundle({"skipped": skipped, "notices": notices}, documents.to_arrays())

    return Step("read", key, run, (plugins.label("features"),))


def read_collection(
    files: Sequence[File],
    plugins: Plugins,
    reading: dict[str, Any],
    first: int = 0,
    advance: Callable[[float], None] = lambda _: None,
) -> tuple[Collection, list[dict[str, str]]]:
    """The documents of `files`, and the files that hold none, with the reason."""
    with plugins.use("features", TextExtractor) as extractor:
        if any(map(is_matrix, files)):
            return _read_counts(files, first, extractor), []
        tally, skipped = Tally(extractor), []
        ids: list[str] = []
        excerpts: list[str] = []
        for done, file in enumerate(files):
            try:
                for name, text in read_documents(file, **reading):
                    advance(done / len(files))
                    tally.add(text)
                    ids.append(str(first + len(ids)) if name is None else _well_formed(name))
                    excerpts.append(_excerpt(text))
                    if len(ids) > limits.MAX_ITEMS:
                        raise InputError(f"there are more than {limits.MAX_ITEMS:,} documents")
            except NoDocumentsError as error:
                skipped.append({"name": file.name, "reason": str(error)})
        if not ids:
            raise InputError(skipped[0]["reason"] if skipped else f"{files[0].name} is empty")
        return Collection(ids, excerpts, *tally.finish()), skipped


def _read_counts(files: Sequence[File], first: int, extractor: TextExtractor) -> Collection:
    named = [file for file in files if file.name.casefold() == WORDS_FILE]
    file = next(filter(is_matrix, files))
    if len(files) - len(named) > 1:
        raise InputError(f"{file.name} is a matrix: give it alone, or with only a {WORDS_FILE}")
    matrix = read_matrix(file)
    try:
        counts = as_counts(matrix)
    except ValueError as error:
        raise InputError(f"{file.name} is damaged: {error}") from error
    if not (np.isfinite(counts.data).all() and (counts.data > 0).all()):
        raise InputError(f"{file.name}: counts must be finite and not negative")
    n_rows, n_columns = counts.shape
    if named:
        words = [line.text.strip() for line in read_documents(named[0], lines=True)]
        if len(words) != n_columns:
            raise InputError(
                f"{file.name} has {n_columns:,} columns and {WORDS_FILE} {len(words):,} lines; "
                "a row is a document, and a column a word"
            )
        terms = Terms(extractor, words)
        counts, vocabulary = terms.count(counts), terms.vocabulary()
    else:
        numbers = [f"#{column}" for column in range(n_columns)]
        vocabulary = Vocabulary(numbers, numbers, n_columns)
    return Collection(
        [str(first + row) for row in range(n_rows)], [""] * n_rows, counts, vocabulary
    )


def _excerpt(text: str) -> str:
    start = " ".join(_well_formed(text.lstrip()[: 2 * _EXCERPT]).split())
    return start if len(start) <= _EXCERPT else start[: _EXCERPT - 1] + "…"


def _well_formed(text: str) -> str:
    """In one Unicode form, and without the half pairs that JSON and file names can hold."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())
