"""Count the terms of texts as they stream by."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mottle import limits
from mottle.arrays import Integers
from mottle.contracts.text import TextExtractor
from mottle.errors import InputError, PluginError
from mottle.text.counts import Counts, as_counts, rows_of
from mottle.text.vocabulary import Vocabulary

_WORDS_AT_ONCE = 2**20


def terms_of(words: Sequence[str], extractor: TextExtractor) -> list[str]:
    """The extractor's term for each word, checked."""
    terms = extractor.terms(words)
    if len(terms) != len(words) or not all(isinstance(each, str) for each in (*words, *terms)):
        raise PluginError(f"{type(extractor).__name__} must give strings, and one term a word")
    return terms


class Tally:
    """A token costs one dictionary look-up. The extractor sees each distinct word once."""

    def __init__(self, extractor: TextExtractor) -> None:
        self._extractor = extractor
        self._words: dict[str, int] = defaultdict(itertools.count().__next__)
        self._terms: dict[str, int] = defaultdict(itertools.count().__next__, {"": -1})
        self._term_of_word = np.zeros(0, np.int32)
        self._uses = np.zeros(0)
        self._blocks: list[Counts] = []
        self._waiting: list[int] = []
        self._starts = [0]

    def add_text(self, text: str) -> None:
        self._waiting += map(self._words.__getitem__, self._extractor.split(text))
        self._starts.append(len(self._waiting))
        if len(self._waiting) >= _WORDS_AT_ONCE:
            self._flush()

    def add_matrix(self, counts: Counts, words: Sequence[str]) -> None:
        """Add rows that are counted already, whose columns are `words` as written."""
        self._flush()
        numbers = np.array([self._words[word] for word in words], np.int32)
        self._add(counts.shape[0], rows_of(counts), numbers[counts.indices], counts.data)

    def finish(self) -> tuple[Counts, Vocabulary]:
        self._flush()
        terms, words = list(self._terms)[1:], list(self._words)
        for block in self._blocks:
            block.resize((block.shape[0], len(terms)))
        # Each term's words by falling use: the first of them is its spelling.
        order = np.lexsort((-self._uses, self._term_of_word))
        present, firsts = np.unique(self._term_of_word[order], return_index=True)
        spellings = [words[number] for number in order[firsts[present >= 0]].tolist()]
        return as_counts(sparse.vstack(self._blocks, "csr")), Vocabulary(terms, spellings)

    def _flush(self) -> None:
        words = np.fromiter(self._waiting, np.int32, len(self._waiting))
        lengths = np.diff(self._starts)
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self._add(len(lengths), rows, words, np.ones(len(words), np.float32))
        self._waiting, self._starts = [], [0]

    def _add(self, n_rows: int, rows: Integers, words: Integers, values: np.ndarray) -> None:
        n_new = len(self._words) - len(self._term_of_word)
        new = list(itertools.islice(reversed(self._words), n_new))[::-1]
        numbers = np.fromiter(
            map(self._terms.__getitem__, terms_of(new, self._extractor)), np.int32
        )
        self._term_of_word = np.concatenate([self._term_of_word, numbers])
        self._uses = np.pad(self._uses, (0, n_new)) + np.bincount(words, values, len(self._words))
        terms = self._term_of_word[words]
        kept = terms >= 0
        entries = values[kept], (rows[kept], terms[kept])
        # By way of columns: a counting sort, where sorting each row would take longer.
        self._blocks.append(sparse.csc_array(entries, (n_rows, len(self._terms) - 1)).tocsr())
        if sum(block.nnz for block in self._blocks) > limits.MAX_TOKENS:
            raise InputError(f"the texts have more than {limits.MAX_TOKENS:,} tokens")
