"""What `discover` learns from pictures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from mottle import limits
from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.discovery.pictures.codebook import Codebook
from mottle.models import Model
from mottle.options import Options

_CODEBOOK = ("projection", "offset", "centres")


class Inference(Options):
    """The options of `discover` that labelling depends on."""

    alpha: float = Field(ge=1e-4, le=1e6)
    particles: int = Field(ge=1, le=64)
    seed: int = Field(ge=0, le=limits.MAX_SEED)
    paper: bool


@dataclass(frozen=True)
class PictureModel(Model):
    kind = "pictures"

    options: Inference
    plugins: dict[str, Any]
    """The name, origin and options of each plugin, by kind."""
    topics: Floats
    """(K, W): each topic's word probabilities, the largest topic first."""
    codebook: Codebook

    def __post_init__(self) -> None:
        if self.topics.shape[1:] != (len(self.codebook.centres),):
            raise ValueError("the topics do not match the codebook")
        if not self.topics.size or len(self.topics) > limits.MAX_IMAGE_TOPICS:
            raise ValueError(f"there must be 1 to {limits.MAX_IMAGE_TOPICS} topics")
        if not ((self.topics > 0) & (self.topics <= 1)).all():
            raise ValueError("word probabilities must be positive")

    def to_bundle(self) -> Bundle:
        note: dict[str, Any] = {
            "options": self.options.model_dump(mode="json"),
            "plugins": self.plugins,
        }
        codebook = {name: getattr(self.codebook, name) for name in _CODEBOOK}
        note |= {"manner": self.codebook.manner, "scene": self.codebook.scene}
        return Bundle(note, {"topics": self.topics, **codebook})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        options = Inference.model_validate(bundle.note["options"])
        topics, *parts = (bundle.arrays[name].astype(np.float32) for name in ("topics", *_CODEBOOK))
        projection, offset, centres = parts
        manner, scene = bundle.note["manner"], float(bundle.note["scene"])
        codebook = Codebook(projection, offset, manner, scene, centres)
        return cls(options, bundle.note["plugins"], topics, codebook)
