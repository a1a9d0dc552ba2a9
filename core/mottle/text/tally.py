"""Count the terms of texts as they stream by."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mottle import limits
from mottle.arrays import Floats, Integers
from mottle.contracts.text import TextExtractor, checked_terms
from mottle.errors import InputError
from mottle.text._loops import Lexicon
from mottle.text.counts import Counts, as_counts, merged
from mottle.text.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 2**20


class Terms:
    """Numbers the terms of a growing list of words. The extractor sees each word once."""

    def __init__(self, extractor: TextExtractor, words: Sequence[str]) -> None:
        self._extractor, self._words = extractor, words
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__, {"": -1})
        self._of_word: Integers = np.zeros(0, np.int32)
        self._uses: Floats = np.zeros(0)

    def count(self, by_word: Counts) -> Counts:
        """The same rows by term. Entries of `by_word` may repeat."""
        terms = checked_terms(self._extractor, self._words[len(self._of_word) :])
        numbers = np.fromiter(map(self._numbers.__getitem__, terms), np.int32, len(terms))
        self._of_word = np.append(self._of_word, numbers)
        self._uses = np.pad(self._uses, (0, len(terms))) + by_word.sum(axis=0)
        return merged(by_word, self._of_word, len(self._numbers) - 1)

    def vocabulary(self) -> Vocabulary:
        """Each term is spelled as the most used of its words, and of equals the first."""
        order = np.lexsort((-self._uses, self._of_word))
        firsts = order[np.diff(self._of_word[order], prepend=-1) > 0]
        return Vocabulary(list(self._numbers)[1:], [self._words[each] for each in firsts.tolist()])


class Tally:
    """Memory follows the counts, and not the length of the texts."""

    def __init__(self, extractor: TextExtractor) -> None:
        self._extractor, self._lexicon = extractor, Lexicon()
        self._terms = Terms(extractor, self._lexicon.words)
        self._blocks: list[Counts] = []
        self._waiting: list[Integers] = []
        self._starts = [0]

    def add(self, text: str) -> None:
        if self._starts[-1] >= _TOKENS_AT_ONCE:
            self._flush()
        words = self._lexicon.numbers(self._extractor.separate(text).encode(errors="replace"))
        self._waiting.append(words)
        self._starts.append(self._starts[-1] + len(words))

    def finish(self) -> tuple[Counts, Vocabulary]:
        """There must have been a text."""
        self._flush()
        vocabulary = self._terms.vocabulary()
        blocks = [
            sparse.csr_array((b.data, b.indices, b.indptr), (b.shape[0], len(vocabulary)))
            for b in self._blocks
        ]
        return as_counts(sparse.vstack(blocks, "csr")), vocabulary

    def _flush(self) -> None:
        words, starts = np.concatenate(self._waiting), np.array(self._starts, np.int32)
        shape = len(self._waiting), len(self._lexicon.words)
        self._waiting, self._starts = [], [0]
        by_word = sparse.csr_array((np.ones(len(words), np.float32), words, starts), shape)
        self._blocks.append(self._terms.count(by_word))
        if sum(block.nnz for block in self._blocks) > limits.MAX_TOKENS:
            raise InputError(f"the texts have more than {limits.MAX_TOKENS:,} tokens")
