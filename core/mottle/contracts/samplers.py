"""The contract for samplers: Markov chains over every token's topic and document.

Sizes: S sites, P particles a site, C candidates a site, D documents, K topics, W words.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

from mottle.arrays import Floats, Integers
from mottle.contracts.plugin import Plugin


@dataclass(frozen=True)
class Tokens:
    """Sites (patches, cells, words of a text), item after item, each with P tokens.

    A site's tokens are the particles of the paper's section 4.1: they share the site's
    candidates, and each has its own topic and document. Their words may differ.
    """

    words: Integers
    """(S, P) int32, below `n_words`."""
    candidates: Integers
    """(S, C) int32: the documents that each site may join, all on the site's own item."""
    weights: Floats
    """(S, C) float32: the prior of each candidate. Zero marks padding; no row is all zero."""
    site_bounds: Integers
    """(items + 1,) int64: item g holds the sites from `site_bounds[g]` to `site_bounds[g + 1]`."""
    document_bounds: Integers
    """(items + 1,) int64: the same for documents."""
    n_words: int


@dataclass(frozen=True)
class Hyperparameters:
    """The model that a chain explores."""

    alpha: float
    """Dirichlet prior of each document's topic mix."""
    beta: Floats
    """(K, W) float32, positive: Dirichlet prior of each topic's words."""
    fixed: bool = False
    """The topics are known: the rows of `beta` are their word probabilities, and stay so."""


@dataclass(frozen=True)
class State:
    """Everything needed to start a chain, or to continue one exactly."""

    topics: Integers
    """(S, P) int32: each token's topic."""
    choices: Integers | None = None
    """(S, P) int32: each token's document, as a column of `candidates`. None: draw them."""
    sweeps: int = 0
    """How many sweeps led here."""


class Chain(Protocol):
    """A running sampler. The arrays that it returns are the caller's to keep."""

    def sweep(self) -> None:
        """Redraw every token's topic and document once, with the GIL released."""

    def state(self) -> State:
        """Where the chain stands."""

    def topic_word_counts(self) -> Floats:
        """(K, W): how many tokens of each word are in each topic."""

    def document_topic_counts(self) -> Floats:
        """(D, K): how many tokens of each topic are in each document."""


class Sampler(Plugin):
    """Draws from the posterior of Spatial LDA."""

    @abstractmethod
    def start(
        self, tokens: Tokens, model: Hyperparameters, state: State, *, seed: int, threads: int
    ) -> Chain:
        """Start a chain at `state`. What it draws must not depend on `threads`."""
