"""The inputs that docs/classifiers.md names."""

import numpy as np

from tests.classification.shapes import draw, save


def prepare(folder):
    save(folder / "pictures", *draw(36))
    save(folder / "new-pictures", *draw(9, seed=1))
    for name, seed in {"digits": 0, "new-digits": 1}.items():
        images, classes = draw(30, seed, height=16, width=16)
        np.savetxt(folder / f"{name}.dat", images.reshape(30, -1).T, "%d")
        np.savetxt(folder / f"{name}-labels.txt", classes, "%s")
