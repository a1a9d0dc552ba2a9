"""The contract for spatial priors: which documents each site of one item may join."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mottle import limits
from mottle.arrays import Floats, Integers
from mottle.contracts.plugin import Plugin
from mottle.errors import PluginError


@dataclass(frozen=True)
class Sites:
    """The S patches or cells of one item: a photo, a clip or a tissue sample."""

    positions: Floats
    """(S, 2) or (S, 3): x, y and perhaps z, in pixels or in the table's unit."""
    pitch: float
    """The side of the square or cube that one site typically has to itself, in the same unit."""
    times: Floats | None = None
    """(S,): frames, for an item that lasts."""
    appearance: Floats | None = None
    """(S, F): colour and roughness, in pictures. Sites within about 1 of each other look alike."""
    spacing: float | None = None
    """A distance between documents that suits the data, where Mottle has estimated one."""

    def __len__(self) -> int:
        return len(self.positions)


class Candidates(NamedTuple):
    documents: Integers
    """(S, C): the documents that each site may join, numbered from 0 within the item."""
    weights: Floats
    """(S, C): the prior of each, up to a factor per row. Pad short rows with zero."""


class Prior(Plugin):
    """Places documents on an item, and ties each site to a few of them."""

    evidence: ClassVar[float] = 1.0
    """In pictures, a label maximises local mix × p(word | topic) ** evidence."""

    @property
    def duration(self) -> float | None:
        """Frames between documents. With None, each frame of a video is an item of its own."""
        return None

    @abstractmethod
    def assign(self, sites: Sites) -> Candidates:
        """Give every site at least one document of positive weight, the same on every call."""


def checked_candidates(candidates: object, n_sites: int, plugin: str) -> Candidates:
    """A prior's output in the form that samplers rely on: int32, and rows that sum to 1."""

    def require(condition: object, rule: str) -> None:
        if not condition:
            raise PluginError(f"{plugin} must {rule}")

    if not isinstance(candidates, tuple) or len(candidates) != 2:
        raise PluginError(f"{plugin} must return Candidates(documents, weights)")
    documents, weights = map(np.asarray, candidates)
    require(
        documents.ndim == 2 and documents.shape == weights.shape and len(documents) == n_sites,
        f"return two ({n_sites}, C) arrays, got {documents.shape} and {weights.shape}",
    )
    require(
        1 <= documents.shape[1] <= limits.MAX_CANDIDATES,
        f"offer a site 1 to {limits.MAX_CANDIDATES} candidates, got {documents.shape[1]}",
    )
    require(documents.dtype.kind in "iu", f"number documents by integers, got {documents.dtype}")
    require(
        documents.min() >= 0 and documents.max() < documents.size,
        f"number documents from 0 to below {documents.size}, the number of candidates in all",
    )
    require(weights.dtype.kind in "biuf", f"give numbers as weights, got {weights.dtype}")
    totals = weights @ np.ones(weights.shape[1], np.result_type(weights, np.float32))
    require(np.isfinite(totals).all() and weights.min() >= 0, "give finite, non-negative weights")
    require(totals.all(), "give every site a document of positive weight")
    shares = weights / totals[:, None]
    return Candidates(np.ascontiguousarray(documents, np.int32), shares.astype(np.float32, "C"))
