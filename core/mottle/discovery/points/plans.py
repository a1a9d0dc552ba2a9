"""`discover` and `apply` on tables of points: read, fit, label, write."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mottle.applying import ApplyOptions
from mottle.bundle import Bundle
from mottle.corpus import File
from mottle.discovery.fitting import ROUND
from mottle.discovery.options import DiscoverOptions
from mottle.discovery.points import reading, writing
from mottle.discovery.points.learning import FAINT_GAIN, learn
from mottle.discovery.points.model import Inference, PointModel
from mottle.discovery.points.options import PointColumns
from mottle.discovery.points.report import report
from mottle.errors import InputError
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request

_UNSEEN_SHOWN = 10
_NO_REGIONS = (
    "a point's neighbours say almost nothing about its category, so the topics may be noise; "
    "check the columns of coordinates and samples"
)


def discover(request: Request[DiscoverOptions], plugins: Plugins, notes: Notes) -> Plan:
    read = _read_step(request, PointColumns())
    yield [read]
    key = key_of("fit", read.key, request.options.model_dump(mode="json"), plugins.describe())
    fit = Step("fit", key, partial(_fit, read, request.options, plugins), _calls(plugins))
    yield [fit]
    return (yield from _labelling(request.corpus.files, read, fit, plugins, notes))


def apply(
    model: PointModel, request: Request[ApplyOptions], plugins: Plugins, notes: Notes
) -> Plan:
    read = _read_step(request, model.columns)
    yield [read]
    key = key_of("match", read.key, request.attachments["model"].sha256, plugins.describe())
    match = Step("match", key, partial(_match, model, read))
    yield [match]
    return (yield from _labelling(request.corpus.files, read, match, plugins, notes))


def _read_step(request: Request[Any], liked: PointColumns) -> Step:
    files = request.corpus.files
    given = request.options.model_dump(include=set(PointColumns.model_fields))
    key = key_of("read", [(file.name, file.sha256) for file in files], given, liked.model_dump())
    return Step("read", key, partial(reading.read, files, given, liked.model_dump()))


def _labelling(
    files: Sequence[File], read: Step, fit: Step, plugins: Plugins, notes: Notes
) -> Plan:
    """`fit` is whichever step holds the model."""
    labelled = [
        Step(
            "label",
            key_of("label", fit.key, shard),
            partial(_label, read, fit, shard, plugins),
            _calls(plugins),
        )
        for shard in range(notes(read)["shards"])
    ]
    yield labelled
    outputs = [
        Step("write", key_of("write", fit.key), partial(writing.write, files, read, labelled)),
        Step("report", key_of("report", fit.key), partial(report, read, fit, labelled)),
    ]
    yield outputs
    return [fit, *outputs]


def _calls(plugins: Plugins) -> tuple[str, ...]:
    return plugins.label("prior"), plugins.label("sampler")


def _fit(read: Step, options: DiscoverOptions, plugins: Plugins, context: Context) -> Bundle:
    with context.load(read) as points:
        samples = [
            s for shard in range(points.note["shards"]) for s in reading.samples(points, shard)
        ]
    categories, found = points.note["categories"], points.note["summary"]["columns"]
    if len(categories) < 2:
        raise InputError(f"column {found['category']!r} holds one category; topics need several")
    learned = learn(samples, len(categories), options, plugins, context)
    inference = Inference(
        scale=learned.scale,
        alpha=options.settled_alpha,
        particles=options.settled_particles,
        seed=options.seed,
    )
    columns = PointColumns(**options.model_dump(include=set(PointColumns.model_fields)) | found)
    model = PointModel(learned.topics, categories, columns, inference, plugins.describe())
    sweeps = ROUND * len(learned.account["trace"])
    summary = {"topics": len(model.topics), "scale": learned.scale, "sweeps": sweeps}
    if learned.account["topics"]:
        summary["choice"] = learned.account["topics"]
    bundle = model.to_bundle()
    notices = [_NO_REGIONS] if max(learned.account["scales"]["gains"]) < FAINT_GAIN else []
    note = bundle.note | {"account": learned.account, "summary": summary, "notices": notices}
    return Bundle(note, bundle.arrays, {"model.mottle": model.to_bytes()})


def _match(model: PointModel, read: Step, context: Context) -> Bundle:
    """Hold the model, and tell which of the new categories it does not know."""
    with context.load(read) as points:
        counts = dict(zip(points.note["categories"], points.note["counts"], strict=True))
    unseen = {name: counts[name] for name in sorted(counts.keys() - model.categories)}
    names = ", ".join(map(repr, list(unseen)[:_UNSEEN_SHOWN]))
    names += " and more" * (len(unseen) > _UNSEEN_SHOWN)
    if len(unseen) == len(counts):
        raise InputError(f"the model knows none of the categories {names}")
    notice = (
        f"{sum(unseen.values()):,} points are of categories that the model has not seen, and are "
        f"labelled by their neighbours alone: {names}"
    )
    bundle = model.to_bundle()
    told = {"notices": [notice] if unseen else [], "summary": {"unseen_categories": unseen}}
    return Bundle(bundle.note | told, bundle.arrays)


def _label(read: Step, fit: Step, shard: int, plugins: Plugins, context: Context) -> Bundle:
    with context.load(fit) as bundle:
        model = PointModel.from_bundle(bundle)
    known = {name: word for word, name in enumerate(model.categories)}
    with context.load(read) as points:
        words = np.array(
            [known.get(name, len(known)) for name in points.note["categories"]], np.int32
        )
        samples = [replace(s, words=words[s.words]) for s in reading.samples(points, shard)]
    return writing.packed(
        np.concatenate([s.rows for s in samples]), model.mix(samples, plugins, context)
    )
