"""The classifiers' accuracy with default options, and their speed beside scikit-learn's SVC."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.io import loadmat
from sklearn.datasets import load_digits
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import mottle
from benchmarks.harness import best_seconds, data, print_table
from mottle.arrays import Array
from mottle.plugins.features.gradients import Gradients

RANK = 10


def usps() -> list[Array]:
    """Training images and labels, then test images and labels."""
    arrays = [loadmat(data() / f"usps/{n}.mat")[n] for n in ("azip", "dzip", "testzip", "dtest")]
    return [each.ravel() if len(each) == 1 else each.T.reshape(-1, 16, 16) for each in arrays]


def faces() -> list[Array]:
    from PIL import Image

    arrays = []
    for part in ("train", "test"):
        paths = sorted((data() / "faces" / part).glob("*/*"))
        arrays += [
            np.array([Image.open(p) for p in paths]),
            np.array([p.parent.name for p in paths]),
        ]
    return arrays


def digits() -> list[Array]:
    """The second half of scikit-learn's digits is mostly by other writers than the first."""
    bunch = load_digits()
    return [bunch.images[:900], bunch.target[:900], bunch.images[900:], bunch.target[900:]]


def fit_and_predict(estimator: Any, known: Array, classes: Array, new: Array) -> Array:
    return np.asarray(estimator.fit(known, classes).predict(new))


def flat(images: Array) -> Array:
    return images.reshape(len(images), -1).astype(float)


def accuracies() -> Iterator[list[str]]:
    for name, (known, classes, new, truth) in {
        "USPS": usps(),
        "Faces": faces(),
        "Digits": digits(),
    }.items():
        svc = fit_and_predict(SVC(C=10), flat(known), classes, flat(new))
        found = [np.mean(svc == truth)]
        for options in (
            {"classifier": "centroid", "features": "pixels"},
            {"classifier": "eigenfaces", "features": "pixels"},
            {"features": "pixels"},
            {},
        ):
            model = mottle.train(known, labels=classes, **options).model
            found.append(mottle.apply(model, new, labels=truth).run["summary"]["accuracy"])
        yield [name, *(f"{each:.1%}" for each in found)]


def speeds() -> Iterator[list[object]]:
    known, classes, new, _ = usps()
    extractors = {"pixels": flat, "gradients": lambda each: Gradients().extract(each[..., None])}
    for name, extract in extractors.items():
        problem = (extract(known), classes, extract(new))
        rivals = {"ours": mottle.SVDClassifier(RANK), "svc": SVC(C=10)}
        with threadpool_limits(1):
            best = best_seconds(
                {k: partial(fit_and_predict, v, *problem) for k, v in rivals.items()}, 7
            )
        yield [name, 1000 * best["ours"], 1000 * best["svc"], best["ours"] / best["svc"]]


if __name__ == "__main__":
    print_table(
        "Classifiers: test accuracy",
        ["Data", "SVC, pixels", "centroid, pixels", "eigenfaces, pixels", "svd, pixels", "default"],
        accuracies(),
    )
    print_table(
        f"Fit and predict on USPS at rank {RANK}, one thread",
        ["Features", "SVDClassifier, ms", "SVC, ms", "Ratio"],
        speeds(),
    )
