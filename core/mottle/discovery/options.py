"""The options of `discover`."""

from pydantic import Field

from mottle import limits
from mottle.options import TaskOptions


class DiscoverOptions(TaskOptions):
    topics: int = Field(10, ge=1, le=limits.MAX_IMAGE_TOPICS)
    """How many recurring things to find."""

    words: int = Field(200, ge=2, le=limits.MAX_WORDS)
    """Size of the codebook of visual words."""

    features: str = "filterbank"
    """The feature extractor."""

    prior: str = "gaussian"
    """The spatial prior."""

    sampler: str = "blocked"
    """The Gibbs sampler."""

    particles: int = Field(1, ge=1, le=64)
    """Copies of each site, each with its own topic and document."""

    sweeps: int = Field(200, ge=1, le=100_000)
    """Passes over the tokens when fitting."""

    alpha: float = Field(0.5, ge=1e-4, le=1e6)
    """Dirichlet prior of each document's topic mix."""

    beta: float = Field(0.1, ge=1e-4, le=1e6)
    """Dirichlet prior of each topic's words."""
