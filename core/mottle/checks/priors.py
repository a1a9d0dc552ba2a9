"""Check a spatial prior on every form that an item can take."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mottle.arrays import Array, Floats
from mottle.checks.check import Check, read_only, require_repeatable
from mottle.contracts.priors import Prior, Sites, checked_candidates


def prior_checks(prior: Prior) -> Iterator[Check]:
    random = np.random.default_rng(0)

    def patches(positions: Floats, times: Floats | None = None) -> Sites:
        appearance = random.normal(size=(len(positions), 4)).astype(np.float32)
        return Sites(read_only(positions), 8.0, times, read_only(appearance))

    def points(positions: Floats, times: Floats | None = None) -> Sites:
        return Sites(read_only(positions), 10.0, times, spacing=40.0)

    grid = 8 * (np.indices((36, 24)).reshape(2, -1).T + 0.5)
    frames = read_only(np.repeat(np.arange(12.0), len(grid)))
    plane = random.uniform(0, 300, (900, 2))
    pictures = {
        "a picture": patches(grid),
        "one site": patches(grid[:1]),
        "coincident sites": patches(np.full((50, 2), 4.0)),
        "sites on a line": patches(grid[:24]),
        "a clip": patches(np.tile(grid, (12, 1)), frames),
    }
    tables = {
        "points": points(plane),
        "one point": points(plane[:1]),
        "map coordinates": points(plane - 4e9),
        "a stray point": points(np.vstack([plane, [[9e4, 9e4]]])),
        "points in 3-D": points(random.uniform(0, 120, (1700, 3))),
        "points in time": points(np.tile(plane, (3, 1)), read_only(np.repeat(np.arange(3.0), 900))),
    }
    other = patches(grid + random.uniform(-3, 3, grid.shape))
    for name, sites in (pictures | tables).items():
        trial = partial(
            require_repeatable, partial(_assign, prior, sites), partial(_assign, prior, other)
        )
        yield Check(name, trial, optional=name in tables)


def _assign(prior: Prior, sites: Sites) -> Array:
    return np.hstack(checked_candidates(prior.assign(sites), len(sites), "assign()"))
