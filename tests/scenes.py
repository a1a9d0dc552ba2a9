"""Made-up pictures whose true regions are known."""

import numpy as np
from PIL import Image
from sklearn.metrics import adjusted_rand_score

COLOURS = np.array([(60, 140, 50), (90, 130, 220), (200, 70, 60)])


def scene(seed, height=72, width=96):
    """A noisy disc on two noisy bands, and the region of each pixel."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((height, width))
    truth = (y < height * rng.uniform(0.3, 0.7)).astype(np.uint8)
    centre = rng.uniform(0.35, 0.65, 2) * (height, width)
    truth[np.hypot(y - centre[0], x - centre[1]) < 0.3 * min(height, width)] = 2
    pixels = COLOURS[truth] + rng.normal(0, 12, (height, width, 3))
    return pixels.clip(0, 255).astype(np.uint8), truth


def write_scenes(folder, count=4):
    """Save scenes of mixed sizes as 0.png and on; return their truths by stem."""
    folder.mkdir(parents=True, exist_ok=True)
    truths = {}
    for index in range(count):
        pixels, truths[str(index)] = scene(index, 120 + 7 * (index % 4), 160 - 11 * (index % 4))
        Image.fromarray(pixels).save(folder / f"{index}.png")
    return truths


def agreement(labels, truths):
    """The adjusted Rand index over the pixels of all pictures together."""
    found, expected = (
        np.concatenate([each[k].ravel() for k in truths]) for each in (labels, truths)
    )
    return adjusted_rand_score(expected[::7], found[::7])


def same_labels(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)
