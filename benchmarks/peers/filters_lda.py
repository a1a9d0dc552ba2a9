"""OpenCV filters, a faiss codebook and 1,000 sweeps of tomotopy's LDA.

python -m benchmarks.peers.filters_lda IMAGES OUT THREADS
"""

import sys
from pathlib import Path

import cv2
import faiss
import numpy as np
import tomotopy

PATCH, WORDS, TOPICS = 6, 200, 15


def describe(image: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab).astype(np.float32)
    size = image.shape[1] // PATCH, image.shape[0] // PATCH
    responses = [cv2.GaussianBlur(lab, (0, 0), sigma) for sigma in (1, 2, 4)]
    for sigma in (1, 2, 4, 8):
        smooth = cv2.GaussianBlur(lab[..., 0], (0, 0), sigma)
        responses.append(np.abs(cv2.Laplacian(smooth, -1)))
        if sigma in {2, 4}:
            responses += [np.abs(cv2.Sobel(smooth, -1, x, 1 - x)) for x in (0, 1)]
    return np.dstack([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in responses])


def main(images: Path, out: Path, threads: int) -> None:
    paths, sizes, grids = sorted(images.iterdir()), [], []
    for path in paths:
        image = cv2.imread(str(path))
        sizes.append(image.shape[1::-1])
        grids.append(describe(image))
    patches = np.concatenate([grid.reshape(-1, 17) for grid in grids])
    patches = (patches - patches.mean(axis=0)) / patches.std(axis=0)
    codebook = faiss.Kmeans(17, WORDS, seed=0)
    codebook.train(patches)
    words = codebook.index.search(patches, 1)[1].ravel()
    model = tomotopy.LDAModel(k=TOPICS, seed=0)
    for document in np.split(words, np.cumsum([grid[..., 0].size for grid in grids[:-1]])):
        model.add_doc(document.astype(str).tolist())
    model.train(1000, workers=threads)
    out.mkdir(exist_ok=True)
    for path, size, grid, document in zip(paths, sizes, grids, model.docs, strict=True):
        topics = np.array(document.topics, np.uint8).reshape(grid.shape[:2])
        labels = cv2.resize(topics, size, interpolation=cv2.INTER_NEAREST)
        cv2.imwrite(str(out / f"{path.stem}.png"), labels)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
