"""The steps of `discover` and `apply` for pictures, in order."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor
from mottle.contracts.priors import Prior
from mottle.discovery.options import DiscoverOptions
from mottle.discovery.pictures import films, gallery, shards, views
from mottle.discovery.pictures.labelling import Labeller
from mottle.discovery.pictures.learning import Sample, learn
from mottle.discovery.pictures.model import PictureModel
from mottle.discovery.pictures.shards import Shard, Skipped
from mottle.errors import InputError
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request

_SAMPLE_FRAMES = 400
"""The codebook and the topics are learned from about this many frames, at most."""


def discover(request: Request[DiscoverOptions], plugins: Plugins, notes: Notes) -> Plan:
    options = request.options
    _check_exports(request, options.topic_counts[-1])
    pieces, unread = yield from _cut(request, plugins, notes)

    share = min(1, _SAMPLE_FRAMES / sum(map(len, pieces)))
    extracts = {
        index: _extract_step(pieces[index], plugins)
        for index in _spread(len(pieces), math.ceil(share * len(pieces)))
    }
    yield list(extracts.values())
    sample = [(pieces[index], step) for index, step in extracts.items()]
    clips = [shard.film for shard, step in sample for _ in notes(step)["views"]]
    _check_any(
        len(clips), unread + [each for s in extracts.values() for each in notes(s)["unread"]]
    )

    scenes = clips.count(None) + len(set(clips) - {None})
    fit = Step(
        "fit",
        key_of("fit", [step.key for _, step in sample], options.model_dump(), plugins.describe()),
        partial(learn, Sample(sample, len(clips), scenes), options, plugins),
        (plugins.label("prior"), plugins.label("sampler")),
    )
    yield [fit]

    def load(context: Context) -> PictureModel:
        with context.load(fit) as bundle:
            return PictureModel.from_bundle(bundle)

    learned = notes(fit)["summary"]
    results = yield from _label(request, plugins, notes, pieces, extracts, fit.key, load, learned)
    return [fit, *results]


def apply(model: PictureModel, request: Request[Any], plugins: Plugins, notes: Notes) -> Plan:
    _check_exports(request, len(model.topics))
    pieces, _ = yield from _cut(request, plugins, notes)
    key = request.attachments["model"].sha256
    return (yield from _label(request, plugins, notes, pieces, {}, key, lambda _: model, {}))


def _cut(
    request: Request[Any], plugins: Plugins, notes: Notes
) -> Generator[Sequence[Step], None, tuple[list[Shard], Skipped]]:
    with plugins.use("features", PatchExtractor), plugins.use("prior", Prior) as prior:
        temporal = bool(prior.duration)
    step = request.options.frame_step
    pieces, unread = yield from shards.cut(request.corpus, step, notes, folders_are_films=temporal)
    _check_any(len(pieces), unread)
    return pieces, unread


def _extract_step(shard: Shard, plugins: Plugins) -> Step:
    described = plugins.describe("features")["features"]
    with plugins.use("features", PatchExtractor) as extractor:
        key = key_of("extract", described, extractor.fingerprint(), shard.identity())
        # An extractor passed as an object has no version to tell its features apart by.
        costly = extractor.costly and described["version"] is not None
    run = partial(views.extract, shard, plugins)
    return Step("extract", key, run, (plugins.label("features"),), cache=True, costly=costly)


def _label(
    request: Request[Any],
    plugins: Plugins,
    notes: Notes,
    pieces: Sequence[Shard],
    extracts: Mapping[int, Step],
    model_key: str,
    load: Callable[[Context], PictureModel],
    learned: Mapping[str, Any],
) -> Plan:
    """Label every shard, then join the videos and write the report."""
    illustrated = _spread(len(pieces), gallery.OVERLAYS)
    places = (np.arange(gallery.OVERLAYS) + 0.5) / gallery.OVERLAYS
    shown = {index: places[n :: len(illustrated)].tolist() for n, index in enumerate(illustrated)}

    def label(index: int, context: Context) -> Bundle:
        labeller = Labeller(load(context), plugins, request.options)
        return labeller.label(pieces[index], extracts.get(index), shown.get(index, ()), context)

    common = key_of(model_key, request.options.model_dump(), plugins.describe())
    steps = [
        Step(
            "label",
            key_of("label", common, shard.identity(), index, len(pieces)),
            partial(label, index),
            tuple(map(plugins.label, plugins.names)),
        )
        for index, shard in enumerate(pieces)
    ]
    yield steps
    frames = sum(notes(step)["frames"] for step in steps)
    _check_any(frames, notes(steps[0])["skipped"])

    reels = defaultdict(list)
    for shard, step in zip(pieces, steps, strict=True):
        if shard.film and notes(step)["frames"]:
            reels[shard.film].append(step)
    areas = np.sum([notes(step)["areas"] for step in steps], axis=0)
    facts = {
        "frames": frames,
        "shares": (areas / areas.sum()).tolist(),
        "films": list(reels),
        "plugins": dict(plugins.names),
        "learned": learned,
    }
    every = key_of([step.key for step in steps])
    report = partial(gallery.report, [steps[index] for index in illustrated], facts)
    last = [Step("report", key_of("report", every), report)]
    last += (
        Step("report", key_of("film", name, every), partial(films.join, name, parts))
        for name, parts in reels.items()
    )
    yield last
    return [*steps, *last]


def _spread(total: int, count: int) -> list[int]:
    """At most `count` evenly spread indices below `total`."""
    count = min(count, total)
    return [(2 * n + 1) * total // (2 * count) for n in range(count)]


def _check_any(found: int, unread: Skipped) -> None:
    if not found:
        name, reason = unread[0]["name"], unread[0]["reason"]
        raise InputError(f"found no readable image or video; {name}: {reason}")


def _check_exports(request: Request[Any], topics: int) -> None:
    for option in ("masks", "cutouts"):
        if (topic := getattr(request.options, option)) is not None and topic >= topics:
            raise InputError(f"option {option}: should be a topic below {topics}, got {topic}")
