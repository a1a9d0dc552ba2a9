"""What `topics` learns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.models import Model
from mottle.text.vocabulary import Vocabulary


@dataclass(frozen=True, repr=False, eq=False)
class TopicModel(Model):
    kind = "topics"

    plugins: dict[str, Any]
    vocabulary: Vocabulary
    topics: Floats
    """(K, W): each topic's word probabilities, the largest topic first."""
    alpha: float
    """Dirichlet prior of each document's topic mix."""

    def __post_init__(self) -> None:
        if self.topics.ndim != 2 or self.topics.shape[1] != len(self.vocabulary):
            raise ValueError("the topics do not match the vocabulary")
        if not (self.topics.min() > 0 and self.topics.max() <= 1 and 0 < self.alpha < np.inf):
            raise ValueError("a probability is out of range")

    def __repr__(self) -> str:
        return "<TopicModel of {:,} topics over {:,} terms>".format(*self.topics.shape)

    def top_words(self, count: int = 10) -> list[list[str]]:
        """Each topic's most probable words, as people write them."""
        return [self.vocabulary.strongest(topic, count) for topic in self.topics]

    def to_bundle(self) -> Bundle:
        arrays = {"topics": self.topics, **self.vocabulary.to_arrays()}
        return Bundle({"plugins": self.plugins, "alpha": self.alpha}, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        topics, note = np.asarray(bundle.arrays["topics"], np.float32), bundle.note
        return cls(note["plugins"], Vocabulary.from_bundle(bundle), topics, float(note["alpha"]))
