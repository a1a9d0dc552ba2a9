"""Priors that are one weight function: documents are placed and paired with sites here."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from mottle import limits
from mottle.arrays import Array, Floats, Integers
from mottle.contracts.priors import Candidates, Prior, Sites
from mottle.errors import InputError


@dataclass(frozen=True)
class Pairs:
    """Each of S sites with each of the C documents around it."""

    sites: Sites
    documents: Sites
    """A document has the mean position and time of the sites in its grid cell."""
    index: Integers
    """(S, C): rows of `documents`."""
    spacing: float
    """The distance between documents, in the unit of the positions."""

    def offset(self, axis: int) -> Floats:
        """(S, C): from the site to the document along one axis, in spacings."""
        here, there = self.sites.positions[:, axis], self.documents.positions[:, axis]
        return self._gaps(here, there, self.spacing)

    @cached_property
    def distance(self) -> Floats:
        """(S, C): in spacings."""
        squares = np.zeros(self.index.shape, np.float32)
        for axis in range(self.sites.positions.shape[1]):
            squares += np.square(self.offset(axis))
        return np.sqrt(squares, out=squares)

    @cached_property
    def lag(self) -> Floats:
        """(S, C): from the site to the document in frames; zero where there is no time."""
        if self.sites.times is None or self.documents.times is None:
            return np.zeros(self.index.shape, np.float32)
        return self._gaps(self.sites.times, self.documents.times, 1)

    def _gaps(self, here: Floats, there: Floats, unit: float) -> Floats:
        # Leave the origin behind first, as float32 has too few digits for map coordinates.
        here, there = (((each - here[0]) / unit).astype(np.float32) for each in (here, there))
        gaps: Floats = there.take(self.index)
        gaps -= here[:, None]
        return gaps


class LocalPrior(Prior):
    """One document in each occupied cell of a grid; a site may join those of the cells around."""

    reach: ClassVar[int] = 1
    """How many cells away a site's documents may lie."""
    pitches: ClassVar[float] = 6.0
    """The spacing when nothing else sets it, as a multiple of the distance between sites."""

    spacing: float | None = Field(None, gt=0)
    """Distance between documents, in pixels or the table's unit. Default: from the data's scale."""

    candidates: int = Field(9, ge=1, le=limits.MAX_CANDIDATES)
    """How many documents a site keeps: those of the greatest weight."""

    @abstractmethod
    def weight(self, pairs: Pairs) -> Floats:
        """(S, C): the prior of each pair. A site with no weight at all joins its own cell's."""

    def assign(self, sites: Sites) -> Candidates:
        spacing = self.spacing or sites.spacing or self.pitches * sites.pitch
        points = sites.positions / spacing
        if self.duration and sites.times is not None:
            points = np.column_stack([points, sites.times / self.duration])
        home, around = _grid(points, self.reach)
        places = np.stack([_means(axis, home) for axis in sites.positions.T], axis=1)
        times = None if sites.times is None else _means(sites.times, home)
        index = np.where(around >= 0, around, around[:, :1]).take(home, axis=0)
        pairs = Pairs(sites, Sites(places, spacing, times), index, spacing)
        weights = self.weight(pairs) * (around >= 0).take(home, axis=0)
        weights[weights @ np.ones(weights.shape[1], np.float32) == 0, 0] = 1
        return strongest(Candidates(index, weights), self.candidates)


def strongest(candidates: Candidates, count: int) -> Candidates:
    """Keep each site's `count` candidates of the greatest weight."""
    documents, weights = candidates
    if weights.shape[1] <= count:
        return candidates
    kept = np.argpartition(-weights, count - 1, axis=1)[:, :count]
    kept.sort(axis=1)
    kept += np.arange(len(kept))[:, None] * weights.shape[1]
    return Candidates(documents.take(kept), weights.take(kept))


def _grid(points: Floats, reach: int) -> tuple[Integers, Integers]:
    """Cover `points` with cells of side close to 1, and number the occupied ones.

    Returns each point's cell, and for each cell itself and then its neighbours (-1 if empty).
    """
    codes, strides, stride = np.zeros(len(points), np.int64), [], 1
    for axis in points.T:
        along = axis - axis.min()
        count = max(round(along.max()), 1)
        if stride * (count + 2 * reach) >= 2**62:
            raise InputError("the spacing of documents is far too small for the extent of the data")
        cells = np.minimum(along * (count / max(along.max(), 1)), count - 1).astype(np.int64)
        codes += (cells + reach) * stride
        if count > 1:
            strides.append(stride)
        stride *= count + 2 * reach
    occupied, home = np.unique(codes, return_inverse=True)
    moves = sorted(itertools.product(range(-reach, reach + 1), repeat=len(strides)), key=any)
    wanted = occupied[:, None] + np.array(moves, np.int64) @ np.array(strides, np.int64)
    found = np.searchsorted(occupied, wanted).clip(max=len(occupied) - 1)
    return home, np.where(occupied[found] == wanted, found, -1).astype(np.int32)


def _means(values: Floats, groups: Integers) -> Array:
    return np.bincount(groups, values) / np.bincount(groups)
