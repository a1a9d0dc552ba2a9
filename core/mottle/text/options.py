"""The options of `topics` and `index`. This module imports nothing heavy."""

from typing import Literal

from pydantic import Field

from mottle import limits
from mottle.options import Options, TaskOptions

Scheme = Literal["log-entropy", "tf-idf", "raw"]


class TextReading(Options):
    """Where the documents are in the input."""

    text_column: str | None = None
    """The column or JSON field with the text. Default: `text`, or a name such as `body`."""

    id_column: str | None = None
    """The one that names each document. Default: `id`, or else positions from 0, as for ""."""

    lines: bool = False
    """Take each line of a plain text file as a document."""


class TextOptions(TextReading, TaskOptions):
    features: str = "text"
    """The text extractor."""

    words: int = Field(50_000, ge=1, le=limits.MAX_TERMS)
    """The most terms to keep: those that occur in the most documents."""


class TopicsOptions(TextOptions):
    topics: int = Field(20, ge=1, le=limits.MAX_TOPICS)
    """How many topics to find."""

    sampler: str = "blocked"
    """The Gibbs sampler."""

    sweeps: int = Field(80, ge=1, le=100_000)
    """Passes over the tokens, after a draft of the topics from half of them."""

    alpha: float = Field(0.1, ge=1e-4, le=1e6)
    """Dirichlet prior of each document's topic mix."""

    beta: float = Field(0.01, ge=1e-4, le=1e6)
    """Dirichlet prior of each topic's words."""

    sample: int = Field(10_000_000, ge=1, le=limits.MAX_TOKENS)
    """Fit on randomly chosen documents with about this many tokens, if there are more."""


class IndexOptions(TextOptions):
    rank: int = Field(200, ge=1, le=limits.MAX_RANK)
    """Dimensions of the semantic space, if the documents have that many."""

    weights: Scheme = "log-entropy"
    """How counts are weighted: log-entropy, tf-idf or raw."""

    taper: bool = True
    """Above rank 100, fade out the weakest dimensions, which are mostly noise."""

    topics: int = Field(10, ge=1, le=limits.MAX_TOPICS)
    """How many clusters of documents to find."""
