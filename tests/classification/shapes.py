"""Small labelled pictures: a bar, a ring or a cross, a little shifted and noisy."""

import numpy as np
from PIL import Image

CLASSES = ["bar", "cross", "ring"]


def draw(count, seed=0, height=12, width=16):
    """(count, height, width) bytes, and their classes in turn."""
    rng = np.random.default_rng(seed)
    ys, xs = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    images = []
    for index in range(count):
        y, x = ys + rng.normal(0, 0.06), xs + rng.normal(0, 0.06)
        away = [abs(x), np.minimum(abs(x - y), abs(x + y)), abs(np.hypot(x, y) - 0.6)][index % 3]
        images.append(230 * np.exp(-((away / 0.25) ** 2)) + rng.uniform(0, 25, x.shape))
    return np.array(images, np.uint8), np.resize(CLASSES, count)


def save(folder, images, classes):
    for index, (image, name) in enumerate(zip(images, classes, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name / f"{index}.png")
    return folder
