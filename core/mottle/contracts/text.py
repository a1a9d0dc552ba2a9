"""The contract for text extractors."""

from abc import abstractmethod
from collections.abc import Sequence

from pydantic import Field

from mottle.contracts.plugin import Plugin
from mottle.errors import PluginError


class TextExtractor(Plugin):
    """Cuts a text into words, and says which term each word counts as.

    Mottle does the counting, applies the cut-offs, and shows each term in its commonest spelling.
    Both methods are called from several threads.
    """

    min_documents: int = Field(1, ge=1)
    """Leave out terms that occur in fewer documents than this."""

    max_share: float = Field(1.0, gt=0, le=1)
    """Leave out terms that occur in more than this share of the documents."""

    @abstractmethod
    def separate(self, text: str) -> str:
        """The words of `text` as they are written, with one or more spaces between them."""

    @abstractmethod
    def terms(self, words: Sequence[str]) -> list[str]:
        """The term of each distinct word, such as its stem, or "" for a word to leave out."""


def checked_terms(extractor: TextExtractor, words: Sequence[str]) -> list[str]:
    """The extractor's terms for `words`, or an error that says what is wrong with them."""
    terms = extractor.terms(words)
    if len(terms) != len(words) or set(map(type, terms)) - {str}:
        raise PluginError(f"{type(extractor).__name__} must give each word a string as its term")
    return terms
