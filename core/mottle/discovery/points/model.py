"""What `discover` learns from points, and how it labels them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from mottle import gibbs, limits
from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.priors import Prior, checked_candidates
from mottle.contracts.samplers import Hyperparameters, Sampler, State, Tokens
from mottle.discovery.points.niches import Neighbourhoods
from mottle.discovery.points.options import PointColumns
from mottle.discovery.points.tissue import Sample, batches, slabs
from mottle.models import Model
from mottle.options import Options
from mottle.registry import Plugins
from mottle.steps import Context, Portion

_SWEEPS = 10


class Inference(Options):
    """All that labelling needs beside the topics."""

    scale: float = Field(gt=0)
    """How many points lie within one spacing of documents from a typical point."""
    alpha: float = Field(ge=1e-4, le=1e6)
    particles: int = Field(ge=1, le=64)
    seed: int = Field(ge=0, le=limits.MAX_SEED)


@dataclass(frozen=True)
class PointModel(Model):
    kind = "points"

    topics: Floats
    """(K, W): each topic's probability of each category."""
    categories: list[str]
    columns: PointColumns
    """The columns that it was fitted on, which `apply` looks for first."""
    inference: Inference
    plugins: dict[str, Any]
    """The name, origin and options of each plugin, by kind."""

    def __post_init__(self) -> None:
        if self.topics.shape[1:] != (len(self.categories),):
            raise ValueError("the topics do not match the categories")
        if not 1 <= len(self.topics) <= limits.MAX_IMAGE_TOPICS or not self.categories:
            raise ValueError("the number of topics or categories is out of range")
        if not ((self.topics > 0) & (self.topics <= 1)).all():
            raise ValueError("probabilities must be positive and at most 1")

    def mix(self, samples: Sequence[Sample], plugins: Plugins, context: Context) -> Floats:
        """(S, K): the topic mix at each point. Word W stands for any unseen category."""
        starts = np.cumsum([0, *map(len, samples)])
        numbered = (
            replace(sample, rows=np.arange(start, start + len(sample)))
            for sample, start in zip(samples, starts, strict=False)
        )
        pieces = (slab for sample in numbered for slab in slabs(sample, self.inference.scale))
        mix, done = np.empty((starts[-1], len(self.topics)), np.float32), 0.0
        for batch in batches(pieces):
            rows = np.concatenate([piece.rows for piece in batch])
            own = rows >= 0
            part = Portion(context, done, done := done + own.sum() / len(mix))
            mix[rows[own]] = self._mix(batch, plugins, part)[own]
        return mix

    def _mix(self, samples: Sequence[Sample], plugins: Plugins, context: Context) -> Floats:
        count, width = self.topics.shape
        topics = np.column_stack([self.topics, np.full(count, 1 / width)]).astype(np.float32)
        how = self.inference
        tokens = tokens_of(samples, width + 1, how.scale, how.particles, plugins)
        around = Neighbourhoods(tokens)
        evidence = around.evidence(topics)
        # Where topics are alike, a chain that starts from each word's own topic is slow to settle.
        start = State(_best(evidence, how.particles), _best(tokens.weights, how.particles))
        with plugins.use("sampler", Sampler) as sampler:
            model = Hyperparameters(how.alpha, topics, fixed=True)
            chain = sampler.start(tokens, model, start, seed=how.seed, threads=context.threads)
            counts = gibbs.average(chain, _SWEEPS, context.advance).document_topic
        return around.settled(gibbs.local_mix(tokens, counts, how.alpha), evidence, topics)

    def to_bundle(self) -> Bundle:
        note = {
            "categories": self.categories,
            "columns": self.columns.model_dump(),
            "inference": self.inference.model_dump(),
            "plugins": self.plugins,
        }
        return Bundle(note, {"topics": self.topics})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        note, topics = bundle.note, bundle.arrays["topics"].astype(np.float32)
        categories = list(map(str, note["categories"]))
        columns = PointColumns.model_validate(note["columns"])
        inference = Inference.model_validate(note["inference"])
        return cls(topics, categories, columns, inference, note["plugins"])


def _best(scores: Floats, particles: int) -> Integers:
    return np.repeat(scores.argmax(axis=1).astype(np.int32)[:, None], particles, axis=1)


def tokens_of(
    samples: Sequence[Sample], n_words: int, scale: float, particles: int, plugins: Plugins
) -> Tokens:
    """Each sample is an item of its own, so no document spans two."""
    items = []
    for sample in samples:
        with plugins.use("prior", Prior) as prior:
            found = prior.assign(sample.sites(scale))
        words = np.broadcast_to(sample.words[:, None], (len(sample), particles))
        items.append(
            gibbs.Item(words, checked_candidates(found, len(sample), plugins.label("prior")))
        )
    return gibbs.gather(items, n_words)
