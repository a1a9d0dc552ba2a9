"""The options of `discover`. Those left at None follow the kind of input."""

import re
from typing import Any

from pydantic import Field, field_validator

from mottle import limits
from mottle.discovery.pictures.options import FrameOptions
from mottle.discovery.points.options import PointColumns
from mottle.options import TaskOptions

_AUTO = range(2, 21)


class ModelOptions(TaskOptions):
    topics: int | str = "auto"
    """How many recurring things to find: a number, a range to choose from such as 4-12, or auto."""

    features: str | None = None
    """The feature extractor for pictures. Default: texture."""

    words: int = Field(400, ge=2, le=limits.MAX_WORDS)
    """Size of the codebook of visual words."""

    prior: str | None = None
    """The spatial prior. Default: edges (photos), spacetime (video), neighbourhood (points)."""

    sampler: str = "blocked"
    """The Gibbs sampler."""

    particles: int | None = Field(None, ge=1, le=64)
    """Copies of each site, each with its own topic and document. Default: 1, or 3 for points."""

    sweeps: int | None = Field(None, ge=1, le=100_000)
    """Passes over the tokens, in rounds of ten. Default: until the likelihood settles."""

    restarts: int | None = Field(None, ge=1, le=100)
    """Chains to run, of which the likeliest is kept. Default: one, from the best start found."""

    alpha: float | None = Field(None, ge=1e-4, le=1e6)
    """Dirichlet prior of each document's topic mix."""

    beta: float | None = Field(None, ge=1e-4, le=1e6)
    """Dirichlet prior of each topic's words."""

    @field_validator("topics", mode="plain", json_schema_input_type=int | str)
    @classmethod
    def _check_topics(cls, value: Any) -> int | str:
        text = str(value).strip().lower().removesuffix(".0")
        if text == "auto":
            return text
        if not re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})?", text):
            raise ValueError("should be a number, a range such as 4-12, or auto")
        ends = [int(end) for end in text.split("-")]
        if not 1 <= ends[0] <= ends[-1] <= limits.MAX_IMAGE_TOPICS:
            raise ValueError(f"should be from 1 to {limits.MAX_IMAGE_TOPICS}, the lower end first")
        return ends[0] if ends[0] == ends[-1] else text

    @property
    def topic_counts(self) -> range:
        """The numbers of topics to choose from."""
        if self.topics == "auto":
            return _AUTO
        ends = [int(end) for end in str(self.topics).split("-")]
        return range(ends[0], ends[-1] + 1)

    @property
    def settled_alpha(self) -> float:
        assert self.alpha, "`resolve` fills it in"
        return self.alpha

    @property
    def settled_particles(self) -> int:
        assert self.particles, "`resolve` fills it in"
        return self.particles


class DiscoverOptions(PointColumns, FrameOptions, ModelOptions):
    paper: bool = False
    """For pictures, the paper's method as published: a random start and each token's own topic."""
