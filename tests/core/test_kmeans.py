import numpy as np
from scipy.spatial.distance import cdist

from mottle.kmeans import kmeans, nearest


def test_nearest_matches_the_definition():
    rng = np.random.default_rng(0)
    points, centres = rng.random((5000, 7), np.float32), rng.random((30, 7), np.float32)
    distances = cdist(points, centres)
    found = distances[np.arange(5000), nearest(points, centres, threads=2)]
    np.testing.assert_allclose(found, distances.min(axis=1), atol=1e-5)


def test_finds_separate_clumps():
    rng = np.random.default_rng(1)
    truth = rng.normal(0, 30, (6, 4))
    points = (truth.repeat(300, axis=0) + rng.normal(size=(1800, 4))).astype(np.float32)
    assert cdist(truth, kmeans(points, 6, rng)).min(axis=1).max() < 0.4


def test_equal_points_share_a_centre():
    points = np.float32([[0.1, 7.3], [5.0, 2.2]]).repeat(50, axis=0)
    assert len(kmeans(points, 10, np.random.default_rng(2))) == 2
