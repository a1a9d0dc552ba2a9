"""Priors that are one weight function: documents are placed and paired with sites here."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from mottle import limits
from mottle.arrays import Floats, Integers
from mottle.contracts.priors import Candidates, Prior, Sites
from mottle.errors import InputError


@dataclass(frozen=True)
class Pairs:
    """Each of S sites with each of the C documents around it."""

    sites: Sites
    documents: Sites
    """A document has the mean position, time and appearance of the sites in its grid cell."""
    index: Integers
    """(S, C): rows of `documents`."""
    spacing: float
    """The distance between documents, in the unit of the positions."""

    @cached_property
    def offset(self) -> Floats:
        """(S, C, dimensions): from the site to the document, in spacings."""
        origin = self.sites.positions[0]
        here = ((self.sites.positions - origin) / self.spacing).astype(np.float32)
        there = ((self.documents.positions - origin) / self.spacing).astype(np.float32)
        return there.take(self.index, axis=0) - here[:, None]

    @cached_property
    def distance(self) -> Floats:
        """(S, C): in spacings."""
        return _length(self.offset)


class LocalPrior(Prior):
    """One document in each occupied cell of a grid; a site may join those of the cells around."""

    reach: ClassVar[int] = 1
    """How many cells away a site's documents may lie."""
    pitches: ClassVar[float] = 8.0
    """The default spacing, as a multiple of the distance between sites."""

    spacing: float | None = Field(None, gt=0)
    """Distance between documents, in pixels or the table's unit. Default: from the data's scale."""

    candidates: int = Field(9, ge=1, le=limits.MAX_CANDIDATES)
    """How many documents a site keeps: those of the greatest weight."""

    @abstractmethod
    def weight(self, pairs: Pairs) -> Floats:
        """(S, C): the prior of each pair. A site with no weight at all joins its own cell's."""

    def assign(self, sites: Sites) -> Candidates:
        spacing = self.spacing or self.pitches * sites.pitch
        home, around = _grid(sites.positions / spacing, self.reach)
        documents = Sites(_means(sites.positions, home), spacing)
        index = around[home]
        present = index >= 0
        index = np.where(present, index, index[:, :1])
        weights = np.where(present, self.weight(Pairs(sites, documents, index, spacing)), 0)
        weights[~weights.any(axis=1), 0] = 1
        return strongest(Candidates(index, weights), self.candidates)


def strongest(candidates: Candidates, count: int) -> Candidates:
    """Keep each site's `count` candidates of the greatest weight."""
    documents, weights = candidates
    if weights.shape[1] <= count:
        return candidates
    kept = np.argsort(-weights, axis=1, kind="stable")[:, :count]
    return Candidates(np.take_along_axis(documents, kept, 1), np.take_along_axis(weights, kept, 1))


def _grid(points: Floats, reach: int) -> tuple[Integers, Integers]:
    """Cover `points` with cells of side close to 1, and number the occupied ones.

    Returns each point's cell, and for each cell itself and then its neighbours (-1 if empty).
    """
    points = points - points.min(axis=0)
    extent = points.max(axis=0)
    counts = np.maximum(np.rint(extent), 1)
    if np.prod(counts + 2 * reach) >= 2**62:
        raise InputError("the spacing of documents is far too small for the extent of the data")
    cells = np.minimum(points * (counts / np.maximum(extent, 1)), counts - 1).astype(np.int64)
    strides = np.cumprod([1, *(counts[:-1].astype(np.int64) + 2 * reach)])
    occupied, home = np.unique((cells + reach) @ strides, return_inverse=True)
    moves = sorted(itertools.product(range(-reach, reach + 1), repeat=len(counts)), key=any)
    wanted = occupied[:, None] + np.array(moves) @ strides
    found = np.searchsorted(occupied, wanted).clip(max=len(occupied) - 1)
    return home, np.where(occupied[found] == wanted, found, -1).astype(np.int32)


def _means(values: Floats, groups: Integers) -> Floats:
    sums = np.stack([np.bincount(groups, column) for column in values.T], axis=1)
    return sums / np.bincount(groups)[:, None]


def _length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths
