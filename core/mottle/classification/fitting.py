"""Choose a rank, fit and judge, with any classifier. The task and the estimator both call this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mottle.arrays import Array, Floats, Integers
from mottle.contracts.classifiers import Classifier, Fitted, checked_rows
from mottle.errors import InputError
from mottle.parallel import thread_map

FOLDS = 5
CHUNK = 256
"""Samples that a plugin gets at a time."""
_LADDER = (0, 1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512)

Advance = Callable[[float], None]


def _unwatched(_: float) -> None:
    pass


class Verdicts(NamedTuple):
    labels: Integers
    """The nearest class, or -1 for a sample that was not judged."""
    distance: Floats
    """How far that class is."""
    confidence: Floats
    """1 - that distance / the next class's distance: 0 for a tie, 1 for a perfect fit."""


def verdicts(distances: Floats) -> Verdicts:
    """Judge by (..., classes) distances."""
    best, second = np.moveaxis(np.partition(distances, 1)[..., :2], -1, 0)
    return Verdicts(distances.argmin(axis=-1), best, 1 - relative(best, second))


def relative(distances: Floats, lengths: Floats) -> Floats:
    """Distances as shares of lengths, and 1 where a length is 0."""
    return np.divide(distances, lengths, out=np.ones_like(distances), where=lengths > 0)


@dataclass(frozen=True)
class Trained:
    """A classifier with what it learned."""

    classifier: Classifier
    fitted: Fitted
    classes: int

    def distances(self, samples: Floats, ranks: Sequence[int]) -> Iterator[Floats]:
        """(ranks, n, classes) for each chunk of the samples."""
        name = f"classifier {type(self.classifier).__name__}"
        for start in range(0, samples.shape[0], CHUNK):
            chunk = samples[start : start + CHUNK]
            found = self.classifier.distances_by_rank(self.fitted, chunk, ranks)
            yield np.stack([checked_rows(d, chunk.shape[0], name, self.classes) for d in found])

    def judge(self, samples: Floats, ranks: Sequence[int], advance: Advance) -> Verdicts:
        """(ranks, n) verdicts."""
        parts: list[Verdicts] = []
        for distances in self.distances(samples, ranks):
            advance(len(parts) * CHUNK / samples.shape[0])
            parts.append(verdicts(distances))
        return Verdicts(*(np.hstack(each) for each in zip(*parts, strict=True)))


def train(classifier: Classifier, samples: Floats, classes: Integers, rank: int) -> Trained:
    return Trained(classifier, classifier.fit(samples, classes, rank), int(classes.max()) + 1)


def check_classes(names: Sequence[object] | Array) -> None:
    if len(names) < 2:
        found = f"only one class, {str(names[0])!r}" if len(names) else "none"
        raise InputError(f"training needs at least two classes; the samples have {found}")


@dataclass(frozen=True)
class Validation:
    rank: int
    """The rank that was given, or else the best one."""
    accuracies: dict[int, float]
    """By rank. Empty if no class has a sample to spare."""
    held_out: Verdicts
    """Each sample as judged at that rank by a model that had not seen it."""


def cross_validate(
    classifier: Classifier,
    samples: Floats,
    classes: Integers,
    rank: int | None = None,
    *,
    seed: int = 0,
    threads: int = 1,
    advance: Advance = _unwatched,
) -> Validation:
    """Stratified cross-validation. Each fold is fitted once, and judged at every rank.

    Of ranks that are equally accurate, the best is the one that is surest when it is right.
    """
    offered = classifier.ranks(np.bincount(classes), samples.shape[1])
    if rank is not None and not offered:
        raise InputError(f"option rank: the classifier {type(classifier).__name__} has no rank")
    ranks = [each for each in _LADDER if each in offered]
    ranks = sorted({*ranks, *offered[-1:], *([] if rank is None else [rank])}) or [0]
    folds = _folds(classes, np.random.default_rng(seed))
    shape = (len(ranks), len(classes))
    found = Verdicts(np.full(shape, -1), np.zeros(shape), np.zeros(shape))
    done = np.zeros(FOLDS)

    def hold_out(fold: int) -> None:
        def note(fraction: float) -> None:
            done[fold] = fraction
            advance(done.mean())

        note(0)
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = train(classifier, samples[kept], classes[kept], ranks[-1])
        for whole, part in zip(found, model.judge(samples[held], ranks, note), strict=True):
            whole[:, held] = part
        note(1)

    thread_map(hold_out, range(folds.max() + 1), threads)
    right, judged = found.labels == classes, np.count_nonzero(folds >= 0)
    if rank is None:
        sureness = np.where(right, found.confidence, -found.confidence).sum(axis=1)
        rank = ranks[np.lexsort((sureness, right.sum(axis=1)))[-1]]
    accuracies = (
        dict(zip(ranks, (right.sum(axis=1) / judged).tolist(), strict=True)) if judged else {}
    )
    return Validation(rank, accuracies, Verdicts(*(each[ranks.index(rank)] for each in found)))


def _folds(classes: Integers, rng: np.random.Generator) -> Integers:
    """Deal each class's samples to the folds in turn. A class's only sample is never held out."""
    order = np.lexsort((rng.random(len(classes)), classes))
    order = order[np.bincount(classes)[classes[order]] > 1]
    folds = np.full(len(classes), -1)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds
