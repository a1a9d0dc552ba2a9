"""Items: a photo, or consecutive frames, with the documents that the prior gives them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mottle import gibbs
from mottle.arrays import Floats, Integers
from mottle.contracts.priors import Candidates, Prior, Sites, checked_candidates
from mottle.discovery.pictures.codebook import Codebook
from mottle.discovery.pictures.shards import Shard
from mottle.discovery.pictures.views import View
from mottle.registry import Plugins


class Worded(NamedTuple):
    views: Sequence[View]
    words: Sequence[Integers]
    """(rows, columns) for each view."""
    candidates: Candidates

    def particles(self, count: int) -> gibbs.Item:
        words = np.concatenate([grid.ravel() for grid in self.words])
        return gibbs.Item(np.repeat(words[:, None], count, axis=1), self.candidates)


@dataclass(frozen=True)
class Item:
    views: Sequence[View]
    features: Sequence[Floats]
    """(rows, columns, F) for each view."""
    plugins: Plugins

    @cached_property
    def candidates(self) -> Candidates:
        first, sizes = self.views[0], [view.patches for view in self.views]
        sites = Sites(
            positions=np.concatenate([view.positions() for view in self.views]),
            pitch=float(np.sqrt(np.prod(first.shape) / first.patches)),
            times=np.repeat(np.arange(len(sizes), dtype=float), sizes) if len(sizes) > 1 else None,
            appearance=np.concatenate([view.appearance.reshape(-1, 4) for view in self.views]),
        )
        with self.plugins.use("prior", Prior) as prior:
            return checked_candidates(prior.assign(sites), len(sites), self.plugins.label("prior"))

    def descriptions(self, *, contextual: bool) -> Sequence[Floats]:
        """Each view's features, followed if `contextual` by their mean in the patch's documents."""
        if not contextual:
            return self.features
        rows = [grid.reshape(-1, grid.shape[2]) for grid in self.features]
        own = np.concatenate(rows, dtype=np.float32)
        members = gibbs.as_matrix(self.candidates, self.candidates.documents.max() + 1)
        sizes = members.T @ np.ones(len(own), np.float32) + 1e-9
        both = np.hstack([own, members @ (members.T @ own / sizes[:, None])])
        parts = np.split(both, np.cumsum([len(each) for each in rows[:-1]], dtype=int))
        pairs = zip(parts, self.features, strict=True)
        return [part.reshape(*grid.shape[:2], -1) for part, grid in pairs]

    def worded(self, book: Codebook) -> Worded:
        grids = self.descriptions(contextual=book.manner == "contextual")
        return Worded(self.views, [book.words(grid) for grid in grids], self.candidates)


def items(looks: Iterable[tuple[View, Floats]], shard: Shard, plugins: Plugins) -> Iterator[Item]:
    """One item of all of a shard's frames where they share documents, and otherwise of each."""
    with plugins.use("prior", Prior) as prior:
        together = shard.film and prior.duration
    if not together:
        yield from (Item([view], [features], plugins) for view, features in looks)
    elif seen := list(looks):
        yield Item([view for view, _ in seen], [features for _, features in seen], plugins)
