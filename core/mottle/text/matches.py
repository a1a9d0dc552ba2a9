"""What a search returns, from the library and from the client alike."""

from typing import Literal, NamedTuple

Kind = Literal["words", "documents", "terms"]
"""What a query is: words to find documents by, a document's id, or a term to find terms like."""


class Hit(NamedTuple):
    name: str
    """The document's id, or the term."""
    score: float
    """The cosine with the query, in the semantic space."""
    excerpt: str = ""
    """How the document begins."""


class Matches(NamedTuple):
    hits: list[Hit]
    """The best first. Empty if the query has no known word."""
    unknown: list[str]
    """The query's words that the index does not have, stop words aside."""
