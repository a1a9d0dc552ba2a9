"""labels.csv and report.html of `train` and `apply`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mottle.arrays import Array, Bytes, Floats, Integers
from mottle.bundle import Bundle
from mottle.classification.extraction import gather
from mottle.classification.model import Description
from mottle.report.page import picture, render
from mottle.steps import Context, Step

_CLASSES_SHOWN = 50
_CASES_SHOWN = 30
_SINGULAR_IMAGES = 8
_IMAGES_PER_CLASS = 150


def write_report(
    model: Description,
    extracts: Sequence[Step],
    labelled: Sequence[Step],
    give_up: float,
    context: Context,
) -> Bundle:
    """Training is scored by its held-out labels, and new data by the model's own."""
    from mottle.readers.tables import to_csv

    with context.load(extracts[0]) as first, context.load(labelled[0]) as judged:
        heading, accuracies = first.note["heading"], judged.note.get("accuracies")
    training = accuracies is not None
    names, truth = (gather(extracts, name, context) for name in ("names", "truth"))
    labels, confidence, residual = (
        gather(labelled, name, context) for name in ("labels", "confidence", "residual")
    )
    spelled = np.array([*model.classes, ""])  # -1 is no label
    table = {
        heading: names,
        "label": spelled[np.where(confidence < give_up, -1, labels)],
        "confidence": confidence.round(4),
        "residual": residual.round(4),
    }
    if (truth != "").any():
        table["truth"] = truth
    if training:
        labels, confidence = (gather(labelled, n, context) for n in ("held_out", "held_confidence"))
    tried = labels >= 0
    labels = np.where(confidence < give_up, -1, labels)
    if training:
        table["held_out"] = spelled[labels]

    numbers = {name: number for number, name in enumerate(model.classes)}
    true = np.array([numbers.get(name, -1) for name in truth.tolist()])
    scored = tried & (true >= 0)
    summary = {"samples": len(names), "classes": len(model.classes), "rank": model.rank}
    summary |= _scores(true[scored], labels[scored], training)
    if give_up:
        summary["gave_up"] = int((tried & (labels < 0)).sum())

    # The worst mistakes are the surest ones. Without truth, the closest calls stand in.
    wrong = np.flatnonzero(scored & (labels >= 0) & (labels != true))
    cases, sign = (wrong, -1) if scored.any() else (np.flatnonzero(tried), 1)
    cases = cases[np.argsort(sign * confidence[cases], kind="stable")[:_CASES_SHOWN]]
    members = true if training else labels
    groups = [_spread(members == k) for k in range(min(len(model.classes), _CLASSES_SHOWN))]
    images = _thumbnails(extracts, np.concatenate([cases, *groups]), context)
    page = render(
        "classifier.html",
        model=model,
        training=training,
        summary=summary,
        accuracies=accuracies or [],
        sizes=np.bincount(members[members >= 0], minlength=len(model.classes)).tolist(),
        portraits=[_portraits([images[row] for row in rows.tolist() if images]) for rows in groups],
        confusion=_confusion(true[scored], labels[scored], len(model.classes)),
        mistakes=len(wrong),
        cases=[
            {
                "name": names[row],
                "truth": truth[row],
                "label": spelled[labels[row]],
                "confidence": confidence[row],
                "image": _picture(images[row]) if images else None,
            }
            for row in map(int, cases)
        ],
    )
    notices = _notices(summary, truth[(true < 0) & (truth != "")])
    files = {"labels.csv": to_csv(table), "report.html": page}
    return Bundle({"summary": summary, "notices": notices}, files=files)


def _scores(true: Integers, labels: Integers, training: bool) -> dict[str, Any]:
    """A sample that was given up on is not right."""
    if not len(true):
        return {}
    right = int((true == labels).sum())
    name = "cross_validated_accuracy" if training else "accuracy"
    return {name: right / len(true), "right": right, "scored": len(true)}


def _notices(summary: dict[str, Any], strangers: Array) -> list[str]:
    notices = []
    if len(strangers):
        notices.append(
            f"{len(strangers):,} samples are not scored: the model lacks their classes, "
            f"such as {str(strangers[0])!r}"
        )
    if "scored" in summary:
        right, scored = summary["right"], summary["scored"]
        how = "" if "accuracy" in summary else " in cross-validation"
        notices.append(f"{right:,} of {scored:,} right{how} ({right / scored:.1%})")
    if summary.get("gave_up"):
        notices.append(f"gave up on {summary['gave_up']:,} close calls")
    return notices


def _confusion(true: Integers, labels: Integers, classes: int) -> dict[str, Any]:
    """The counts among all classes or, of many, among those with the most mistakes."""
    wrong = (true != labels) & (labels >= 0)
    involved = np.bincount(np.concatenate([true[wrong], labels[wrong]]), minlength=classes)
    shown = sorted(np.argsort(-involved, kind="stable")[:_CLASSES_SHOWN].tolist())
    counts, totals = (
        Counter(zip(true.tolist(), labels.tolist(), strict=True)),
        Counter(true.tolist()),
    )
    columns = [*shown, -1] if (labels < 0).any() else shown
    rows = [(k, totals[k], [counts[k, column] for column in columns]) for k in shown if totals[k]]
    return {"columns": columns, "rows": rows}


def _spread(chosen: Array) -> Integers:
    rows = np.flatnonzero(chosen)
    return rows[:: len(rows) // _IMAGES_PER_CLASS + 1]


def _thumbnails(extracts: Sequence[Step], rows: Integers, context: Context) -> dict[int, Bytes]:
    """The thumbnails of some samples, by their row; none for vectors."""
    found: dict[int, Bytes] = {}
    start = 0
    for step in extracts:
        with context.load(step) as output:
            end = start + output.note["count"]
            here = rows[(rows >= start) & (rows < end)]
            if len(here) and "thumbnails" in output.arrays:
                found |= dict(
                    zip(here.tolist(), output.arrays["thumbnails"][here - start], strict=True)
                )
        start = end
    return found


def _portraits(images: Sequence[Bytes]) -> list[str]:
    """A class's mean image, and its first singular images."""
    if not images:
        return []
    rows = np.array(images, float).reshape(len(images), -1)
    energies, weights = np.linalg.eigh(rows @ rows.T)
    singular = (weights.T[energies > 1e-9 * energies[-1]][::-1][:_SINGULAR_IMAGES]) @ rows
    singular[:1] = np.abs(singular[:1])
    planes = [rows.mean(axis=0), *map(_stretched, singular)]
    return [_picture(each.reshape(images[0].shape).astype(np.uint8)) for each in planes]


def _stretched(values: Floats) -> Floats:
    return np.asarray((values - values.min()) * (255 / (np.ptp(values) or 1)))


def _picture(image: Bytes) -> str:
    return picture(image[..., 0] if image.shape[2] == 1 else image, exact=True)
