"""Simulated tissues with known regions, for tests and benchmarks."""

import numpy as np
import pandas as pd


def layers(points, count, rng):
    wave = 0.04 * np.sin(7 * points[:, 1] + rng.uniform(0, 6))
    return np.searchsorted(np.linspace(0, 1, count + 1)[1:-1] ** 1.3, points[:, 0] + wave)


def blobs(points, count, rng, seeds=24):
    centres = rng.random((seeds, points.shape[1]))
    return _distances(points, centres).argmin(axis=1) % count


def mosaic(points, count, rng):
    return blobs(points, count, rng, seeds=250)


def rings(points, count, rng):
    """Follicles: a core within thin rings, on a background."""
    centres = (np.indices((3, 3)).reshape(2, -1).T + rng.uniform(0.4, 0.6, (9, 2))) / 3
    radii = 0.07 + 0.028 * np.arange(count - 1)
    return np.searchsorted(radii, _distances(points, centres).min(axis=1))


def islands(points, count, rng):
    """Small regions of each kind within one large one."""
    distances = _distances(points, rng.random((3 * (count - 1), points.shape[1])))
    return np.where(distances.min(axis=1) < 0.07, 1 + distances.argmin(axis=1) % (count - 1), 0)


def nuclei(points, count, rng):
    """A thin wall down the middle, and regions that mirror each other across it."""
    folded = np.column_stack([2 * np.abs(points[:, 0] - 0.5), points[:, 1]])
    return np.where(folded[:, 0] < 0.03, 0, 1 + blobs(folded, count - 1, rng, seeds=count - 1))


def _distances(points, centres):
    return np.sqrt(
        np.abs((points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1))
    )


def simulate(
    layout=layers,
    *,
    cells=2000,
    regions=3,
    types=12,
    samples=1,
    dimensions=2,
    contrast=0.6,
    dominant=0.0,
    density=1.0,
    clumps=0.0,
    skew=1.0,
    grid=False,
    seed=0,
):
    """A table of about `cells` cells a sample, and the region of each.

    A share `dominant` of the cells is of two types that vary smoothly and ignore the regions.
    Of the rest, `contrast` follow their region's own mix of types, and the others a common one.
    The densest region is `density` times as dense as the sparsest. A share `clumps` of the cells
    copies the type of a cell nearby. The last sample has `skew` times fewer cells than the first.
    With `grid`, the cells are the spots of a square array.
    """
    rng = np.random.default_rng(seed)
    own, common = rng.dirichlet(np.full(types, 0.4), regions), rng.dirichlet(np.ones(types))
    mixes = contrast * own + (1 - contrast) * common
    kept = rng.permutation(np.geomspace(1 / density, 1, regions))
    tables, truths = [], []
    for sample, size in enumerate(np.geomspace(cells, cells / skew, samples)):
        points = rng.random((round(size / kept.mean()), dimensions))
        if grid:
            side = round(size ** (1 / dimensions))
            points = np.indices((side,) * dimensions).reshape(dimensions, -1).T / side
        region = layout(points, regions, rng)
        present = rng.random(len(points)) < kept[region]
        points, region = points[present], region[present]
        kind = (rng.random(len(points))[:, None] > mixes.cumsum(axis=1)[region]).sum(axis=1)
        drift = 0.5 + 0.15 * np.sin(9 * points.sum(axis=1))
        plain = types + (rng.random(len(points)) < drift)
        kind = np.where(rng.random(len(points)) < dominant, plain, kind)
        _, first, patch = np.unique(
            (points * (len(points) / 6) ** (1 / dimensions)).astype(int),
            axis=0,
            return_index=True,
            return_inverse=True,
        )
        kind = np.where(rng.random(len(points)) < clumps, kind[first[patch]], kind)
        table = pd.DataFrame((1000 * points).round(2), columns=list("xyz"[:dimensions]))
        table.insert(0, "sample", f"s{sample}")
        tables.append(table.assign(cell_type=np.char.add("type ", kind.astype(str))))
        truths.append(region)
    return pd.concat(tables, ignore_index=True), np.concatenate(truths)


TISSUES = {
    "layers": {"layout": layers, "cells": 4000, "regions": 6, "samples": 2},
    "blobs": {"layout": blobs, "cells": 20_000, "regions": 5, "types": 20},
    "mosaic": {"layout": mosaic, "cells": 15_000, "regions": 4, "contrast": 0.8},
    "thin rings": {"layout": rings, "cells": 20_000, "regions": 4, "contrast": 0.7},
    "islands": {"layout": islands, "cells": 15_000, "regions": 4},
    "3-D": {"layout": blobs, "cells": 20_000, "regions": 4, "dimensions": 3},
    "uneven density": {"layout": blobs, "cells": 10_000, "regions": 4, "density": 10},
    "rare types": {"layout": blobs, "cells": 30_000, "regions": 4, "dominant": 0.75},
    "faint": {"layout": layers, "cells": 30_000, "regions": 4, "contrast": 0.2},
    "clumped": {"layout": blobs, "cells": 20_000, "regions": 4, "clumps": 0.5},
    "many samples": {"layout": layers, "cells": 400, "regions": 3, "samples": 40},
    "few cells": {"layout": layers, "cells": 400, "regions": 3, "contrast": 0.8},
    "many regions": {"layout": blobs, "cells": 30_000, "regions": 12, "types": 60},
    "three types": {"layout": blobs, "cells": 10_000, "regions": 3, "types": 3, "contrast": 0.9},
    "300 types": {"layout": blobs, "cells": 20_000, "regions": 5, "types": 300},
    "skewed samples": {"layout": layers, "cells": 12_000, "regions": 4, "samples": 8, "skew": 120},
    "grid of spots": {"layout": layers, "cells": 4000, "regions": 7, "types": 8, "grid": True},
    "nuclei": {"layout": nuclei, "cells": 5500, "regions": 8, "samples": 3, "contrast": 0.4},
    "half a million": {"layout": mosaic, "cells": 500_000, "regions": 6, "contrast": 0.4},
}
