"""DINOv2 through transformers, one image at a time in float32, and k-means on its patches.

python -m benchmarks.peers.dino_kmeans IMAGES OUT TOPICS
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.cluster import KMeans
from transformers import AutoModel

LONGEST, PATCH, FITTED = 672, 14, 50_000
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def tokens(images: Path) -> dict[Path, np.ndarray]:
    network, grids = AutoModel.from_pretrained("facebook/dinov2-small").eval(), {}
    for path in sorted(images.iterdir()):
        image = Image.open(path).convert("RGB")
        columns, rows = (round(n * min(1, LONGEST / max(image.size)) / PATCH) for n in image.size)
        pixels = np.float32(image.resize((columns * PATCH, rows * PATCH))) / 255
        with torch.inference_mode():
            batch = torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None]
            patches = torch.nn.functional.normalize(network(batch).last_hidden_state[0, 1:])
        grids[path] = patches.numpy().reshape(rows, columns, -1)
    return grids


def cluster(grids: Mapping[Path, np.ndarray], out: Path, count: int, seed: int = 0) -> None:
    """Write a mask for each image: the nearest centre, with the distances interpolated."""
    rng, share = np.random.default_rng(seed), FITTED // len(grids)
    sample = [rng.permutation(grid.reshape(-1, grid.shape[2]))[:share] for grid in grids.values()]
    model = KMeans(count, random_state=seed).fit(np.concatenate(sample, dtype=np.float32))
    out.mkdir(exist_ok=True)
    for path, grid in grids.items():
        gaps = model.transform(grid.reshape(-1, grid.shape[2]).astype(np.float32))
        planes = (Image.fromarray(each.reshape(grid.shape[:2])) for each in gaps.T)
        size = Image.open(path).size
        full = [np.asarray(plane.resize(size, Image.Resampling.BILINEAR)) for plane in planes]
        Image.fromarray(np.argmin(full, axis=0).astype(np.uint8)).save(out / f"{path.stem}.png")


if __name__ == "__main__":
    cluster(tokens(Path(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3]))
