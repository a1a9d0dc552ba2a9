"""Count the terms of texts as they stream by."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mottle import limits
from mottle.arrays import Array, Floats
from mottle.contracts.text import TextExtractor, checked_terms
from mottle.errors import InputError
from mottle.text.counts import Counts, as_counts, merged
from mottle.text.vocabulary import Vocabulary

_BYTES_AT_ONCE = 2**23


class Tally:
    """No token becomes a Python object, and the extractor sees each distinct word once."""

    def __init__(self, extractor: TextExtractor) -> None:
        self._extractor = extractor
        self._words: dict[str, int] = defaultdict(itertools.count().__next__)
        self._terms: dict[str, int] = defaultdict(itertools.count().__next__, {"": -1})
        self._term_of_word = np.zeros(0, np.int32)
        self._uses = np.zeros(0)
        self._blocks: list[Counts] = []
        self._waiting, self._starts = bytearray(), [0]

    def add_text(self, text: str) -> None:
        self._waiting += self._extractor.separate(text).encode(errors="replace")
        self._starts.append(len(self._waiting))
        if len(self._waiting) >= _BYTES_AT_ONCE:
            self._flush()

    def add_matrix(self, counts: Counts, words: Sequence[str]) -> None:
        """Add rows that are counted already, whose columns are `words` as written."""
        self._flush()
        self._add(words, counts.indptr, counts.indices, counts.data)

    def finish(self) -> tuple[Counts, Vocabulary]:
        self._flush()
        terms, words = list(self._terms)[1:], list(self._words)
        blocks = [
            sparse.csr_array((each.data, each.indices, each.indptr), (each.shape[0], len(terms)))
            for each in self._blocks
        ]
        # Each term's words by falling use: the first of them is its spelling.
        order = np.lexsort((-self._uses, self._term_of_word))
        present, firsts = np.unique(self._term_of_word[order], return_index=True)
        spellings = [words[number] for number in order[firsts[present >= 0]].tolist()]
        return as_counts(sparse.vstack(blocks, "csr")), Vocabulary(terms, spellings)

    def _flush(self) -> None:
        buffers = map(pa.py_buffer, (np.array(self._starts, np.int64), self._waiting))
        texts = pa.LargeStringArray.from_buffers(len(self._starts) - 1, *buffers)
        self._waiting, self._starts = bytearray(), [0]
        if len(texts):
            lists = pc.ascii_split_whitespace(texts)
            tokens = lists.flatten().dictionary_encode()
            starts, columns = np.from_dlpack(lists.offsets), np.from_dlpack(tokens.indices)
            words = tokens.dictionary.to_pylist()
            self._add(words, starts, columns, np.ones(len(columns), np.float32))

    def _add(self, words: Sequence[str], starts: Array, columns: Array, uses: Floats) -> None:
        """Add the rows of a CSR matrix over `words`, whose entries may repeat."""
        numbers = np.fromiter(map(self._words.__getitem__, words), np.int32, len(words))
        n_new = len(self._words) - len(self._term_of_word)
        new = list(itertools.islice(reversed(self._words), n_new))[::-1]
        terms = map(self._terms.__getitem__, checked_terms(self._extractor, new))
        self._term_of_word = np.append(self._term_of_word, np.fromiter(terms, np.int32, n_new))
        if "" in self._words:  # what spaces at either end of a text leave
            self._term_of_word[self._words[""]] = -1
        self._uses = np.pad(self._uses, (0, n_new))
        np.add.at(self._uses, numbers, np.bincount(columns, uses, len(words)))

        by_word = sparse.csr_array((uses, columns, starts), (len(starts) - 1, len(words)))
        self._blocks.append(merged(by_word, self._term_of_word[numbers], len(self._terms) - 1))
        if sum(block.nnz for block in self._blocks) > limits.MAX_TOKENS:
            raise InputError(f"the texts have more than {limits.MAX_TOKENS:,} tokens")
