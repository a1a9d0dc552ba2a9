"""The inputs that docs/inputs.md names."""

import numpy as np
from PIL import Image

from tests.points.tissues import simulate


def prepare(folder):
    (folder / "photos").mkdir(exist_ok=True)
    pixels = np.random.default_rng(0).integers(60, size=(64, 64, 3), dtype=np.uint8)
    pixels[:32, :, 2] += 180
    Image.fromarray(pixels).save(folder / "photos/meadow.png")
    Image.fromarray(pixels[..., 2] > 100).save(folder / "photos/meadow_GT.bmp")

    header = ["Image", "Centroid X µm", "Centroid Y µm", "Classification"]
    text = simulate(cells=600)[0].to_csv(sep=";", decimal=",", header=header, index=False)
    (folder / "measurements.csv").write_text(f"Detections\n\n{text}", encoding="cp1252")
