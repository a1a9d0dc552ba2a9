"""The peer for tissue: k-means on the cell types among each cell's 60 nearest neighbours.

python -m benchmarks.peers.tissue_kmeans CELLS.csv LABELS.csv THREADS
"""

import sys

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from sklearn.cluster import KMeans


def cluster(table: pd.DataFrame, count: int, seed: int, threads: int = -1) -> np.ndarray:
    types, names = pd.factorize(table["cell_type"])
    positions = table.filter(["x", "y", "z"]).to_numpy(float)
    mixes = np.zeros((len(table), len(names)), np.float32)
    for rows in table.groupby("sample").indices.values():
        _, nearest = cKDTree(positions[rows]).query(
            positions[rows], min(60, len(rows)), workers=threads
        )
        pairs = np.arange(len(rows))[:, None] * len(names) + types[rows][nearest]
        counts = np.bincount(pairs.ravel(), minlength=len(rows) * len(names))
        mixes[rows] = counts.reshape(len(rows), -1)
    return KMeans(count, random_state=seed).fit_predict(mixes)


if __name__ == "__main__":
    cells = pd.read_csv(sys.argv[1])
    cells.assign(topic=cluster(cells, 4, 0, int(sys.argv[3]))).to_csv(sys.argv[2], index=False)
