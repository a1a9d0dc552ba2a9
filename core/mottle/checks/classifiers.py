"""Check a classifier on classes that any method can tell apart."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from mottle.arrays import Floats, Integers
from mottle.checks.check import Check, close, read_only, require, require_repeatable
from mottle.contracts.classifiers import Classifier, Fitted, checked_rows

_FEATURES = 12


def classifier_checks(classifier: Classifier) -> Iterator[Check]:
    samples, classes = _clusters([20, 14, 9])
    yield Check("three classes", partial(_check_contract, classifier, samples, classes))
    yield Check("accuracy", partial(_check_accuracy, classifier, samples, classes))
    yield Check("ranks", partial(_check_ranks, classifier, samples, classes))
    for name, training in {
        "a class of one sample": _clusters([8, 1]),
        "one sample a class": _clusters([1, 1, 1]),
        "blank samples": (read_only(np.zeros_like(samples)), classes),
    }.items():
        yield Check(name, partial(_check_contract, classifier, *training))


def _clusters(sizes: list[int], seed: int = 0) -> tuple[Floats, Integers]:
    """Each class lies close around an axis of its own."""
    random = np.random.default_rng(seed)
    classes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    samples = 10 * np.eye(_FEATURES)[classes] + random.random((len(classes), _FEATURES))
    return read_only(samples.astype(np.float32)), read_only(classes)


def _ranks(classifier: Classifier, classes: Integers) -> list[int]:
    return list(classifier.ranks(np.bincount(classes), _FEATURES)) or [0]


def _fit(classifier: Classifier, samples: Floats, classes: Integers) -> Fitted:
    """Fit at the highest rank, and keep only what a model file would."""
    fitted = classifier.fit(samples, classes, _ranks(classifier, classes)[-1])
    require(
        isinstance(fitted, Mapping)
        and all(isinstance(name, str) for name in fitted)
        and all(isinstance(a, np.ndarray) and a.dtype.kind in "biuf" for a in fitted.values()),
        "fit() must return a dict of NumPy arrays of numbers by name: models hold nothing else.",
    )
    return {name: read_only(array.copy()) for name, array in fitted.items()}


def _distances(
    classifier: Classifier, fitted: Fitted, samples: Floats, classes: Integers, rank: int
) -> Floats:
    """By a new instance, as after loading a model."""
    found = classifier.parse(dict(classifier)).distances(fitted, samples, rank)
    distances = checked_rows(found, len(samples), "distances()", int(classes.max()) + 1)
    require(distances.min() >= 0, "distances() must not be negative. Turn scores into distances.")
    return distances


def _check_contract(classifier: Classifier, samples: Floats, classes: Integers) -> None:
    rank, (new, _) = _ranks(classifier, classes)[-1], _clusters([2, 2, 2], seed=1)

    def judge(training: Floats, batch: Floats) -> Floats:
        return _distances(classifier, _fit(classifier, training, classes), batch, classes, rank)

    require_repeatable(partial(judge, samples, new), partial(judge, read_only(samples + 1), new))
    fitted = _fit(classifier, samples, classes)
    alone = [_distances(classifier, fitted, sample[None], classes, rank) for sample in new]
    require(
        close(np.vstack(alone), judge(samples, new)),
        "a sample's distances depend on the others in its batch. Take statistics in fit().",
    )


def _check_accuracy(classifier: Classifier, samples: Floats, classes: Integers) -> None:
    fitted, (new, truth) = _fit(classifier, samples, classes), _clusters([10, 10, 10], seed=1)
    accuracy = max(
        np.mean(_distances(classifier, fitted, new, classes, rank).argmin(axis=1) == truth)
        for rank in _ranks(classifier, classes)
    )
    require(
        accuracy >= 0.9,
        f"only {accuracy:.0%} of well-parted samples are nearest to their class. "
        "Column c must be the distance to class c, smaller for a better match.",
    )


def _check_ranks(classifier: Classifier, samples: Floats, classes: Integers) -> None:
    fitted, ranks = _fit(classifier, samples, classes), _ranks(classifier, classes)
    new, _ = _clusters([2, 2, 2], seed=1)
    together = list(classifier.distances_by_rank(fitted, new, ranks))
    apart = [_distances(classifier, fitted, new, classes, rank) for rank in ranks]
    require(
        len(together) == len(apart) and all(map(close, together, apart)),
        "distances_by_rank() must yield what distances() returns, for each rank in order.",
    )
