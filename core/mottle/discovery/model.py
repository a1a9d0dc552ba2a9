"""What `discover` learns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.discovery.options import DiscoverOptions
from mottle.models import Model


@dataclass(frozen=True)
class DiscoveryModel(Model):
    kind = "discovery"

    options: DiscoverOptions
    plugins: dict[str, Any]
    """The name, origin and options of each plugin, by kind."""
    topics: Floats
    """(K, W): each topic's word probabilities, the largest topic first."""
    codebook: Floats
    """(W, F): each visual word's features."""

    def __post_init__(self) -> None:
        if self.topics.ndim != 2 or self.codebook.ndim != 2:
            raise ValueError("the topics and the codebook must be matrices")
        if self.topics.shape[1] != len(self.codebook):
            raise ValueError("the topics do not match the codebook")
        if not (np.isfinite(self.topics).all() and (self.topics > 0).all()):
            raise ValueError("word probabilities must be positive")

    def to_bundle(self) -> Bundle:
        note = {"options": self.options.model_dump(mode="json"), "plugins": self.plugins}
        return Bundle(note, {"topics": self.topics, "codebook": self.codebook})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        options = DiscoverOptions.model_validate(bundle.note["options"])
        topics, codebook = (
            bundle.arrays[name].astype(np.float32) for name in ("topics", "codebook")
        )
        return cls(options, bundle.note["plugins"], topics, codebook)
