"""Made-up tissue with barriers. `python folds.py cells.csv` writes one sample."""

import sys

import numpy as np
import pandas as pd


def folded_tissue(seed: int = 0, folds: int = 12) -> tuple[pd.DataFrame, np.ndarray]:
    """Wavy folds side by side, with a narrow cleft between each two; and each cell's region.

    A fold passes through three regions along its length, out of step with its neighbours. The
    regions differ only faintly in their mix of cell types, so labels rely on many neighbours.
    """
    random = np.random.default_rng(seed)
    width, cleft, length = 7, 3, 150  # in the usual distance between cells
    count = folds * width * length
    fold, along = random.integers(folds, size=count), random.uniform(0, length, count)
    across = fold * (width + cleft) + random.uniform(0, width, count) + 4 * np.sin(along / 12)
    regions = (fold + (along + random.uniform(0, 15, folds)[fold]) // 60).astype(int) % 3
    mixes = 0.75 / 6 + 0.25 / 2 * np.eye(3).repeat(2, axis=1)
    types = (random.random((count, 1)) > mixes.cumsum(axis=1)[regions]).sum(axis=1)
    table = {"x": 10 * along, "y": 10 * across, "cell_type": np.array(list("ABCDEF"))[types]}
    return pd.DataFrame(table).round(1), regions


if __name__ == "__main__":
    folded_tissue()[0].to_csv(sys.argv[1], index=False)
