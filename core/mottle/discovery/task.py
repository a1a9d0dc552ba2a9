"""`discover` on images: extract, fit, label, report."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import Image

from mottle import gibbs
from mottle.arrays import Bytes, Floats
from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor, checked_grid
from mottle.contracts.priors import Prior, Sites, checked_candidates
from mottle.contracts.samplers import Hyperparameters, Sampler, State
from mottle.corpus import File, output_stems
from mottle.discovery.model import DiscoveryModel
from mottle.discovery.options import DiscoverOptions
from mottle.errors import InputError
from mottle.kmeans import kmeans, nearest
from mottle.readers.images import read_image
from mottle.registry import Plugins
from mottle.report.page import picture, render
from mottle.report.palette import PALETTE
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request, Task

SHARD = 16
SAMPLE = 400


def resolve(request: Request[DiscoverOptions]) -> DiscoverOptions:
    if request.options.topics > request.options.words:
        raise InputError("option topics: should be at most the number of words")
    return request.options


def plan(request: Request[DiscoverOptions], plugins: Plugins, notes: Notes) -> Plan:
    stages = Stages(request.options, plugins)
    files = request.corpus.files
    outputs = {name: f"labels/{stem}.png" for name, stem in output_stems(files).items()}
    shards = [files[start : start + SHARD] for start in range(0, len(files), SHARD)]
    extractor = plugins.describe("features")
    extracts = [
        Step(
            "extract",
            key_of("extract", extractor, [(file.name, file.sha256) for file in shard]),
            partial(stages.extract, shard),
            (plugins.label("features"),),
        )
        for shard in shards
    ]
    yield extracts
    if not any(notes(step)["shapes"] for step in extracts):
        first = notes(extracts[0])["skipped"][0]
        raise InputError(f"no input is a readable image; {first['name']}: {first['reason']}")
    sample = [extracts[i] for i in np.random.default_rng(0).permutation(len(extracts))[:25]]
    labels = tuple(map(plugins.label, ("prior", "sampler")))
    key = key_of("fit", [s.key for s in sample], request.options.model_dump(), plugins.describe())
    fit = Step("fit", key, partial(stages.fit, sample), labels)
    yield [fit]
    labelled = [
        Step(
            "label",
            key_of("label", key, step.key, [outputs[file.name] for file in shard]),
            partial(stages.label, fit, step, shard, outputs),
            labels,
        )
        for step, shard in zip(extracts, shards, strict=True)
    ]
    yield labelled
    key = key_of("report", [step.key for step in labelled])
    report = Step("report", key, partial(stages.report, labelled))
    yield [report]
    return [fit, *labelled, report]


@dataclass(frozen=True)
class Stages:
    options: DiscoverOptions
    plugins: Plugins

    def extract(self, shard: Sequence[File], context: Context) -> Bundle:
        grids, shapes, skipped = {}, {}, []
        for done, file in enumerate(shard):
            context.advance(done / len(shard))
            try:
                image = read_image(file)
            except InputError as error:
                skipped.append({"name": file.name, "reason": str(error)})
                continue
            with self.plugins.use("features", PatchExtractor) as extractor:
                grid = checked_grid(extractor.extract(image), self.plugins.label("features"))
            grids[str(done)], shapes[str(done)] = grid, image.shape[:2]
        return Bundle({"shapes": shapes, "skipped": skipped}, grids)

    def fit(self, sample: Sequence[Step], context: Context) -> Bundle:
        options, rng = self.options, np.random.default_rng(self.options.seed)
        grids = [each for step in sample for each in _grids(step, context)]
        points = np.concatenate([grid.reshape(-1, grid.shape[2]) for _, grid, _ in grids])
        points = points[rng.permutation(len(points))[: 200 * options.words]]
        codebook = kmeans(points, options.words, rng, threads=context.threads)
        items = [self._item(grid, shape, codebook) for _, grid, shape in grids]
        tokens = gibbs.gather(items, len(codebook))
        beta = np.full((options.topics, len(codebook)), options.beta, np.float32)
        first = nearest(codebook, kmeans(points, options.topics, rng))[tokens.words]
        with self.plugins.use("sampler", Sampler) as sampler:
            chain = sampler.start(
                tokens,
                Hyperparameters(options.alpha, beta),
                State(first),
                seed=options.seed,
                threads=context.threads,
            )
            counts = gibbs.average(chain, options.sweeps, context.advance).topic_word
        topics = gibbs.normalised(counts + beta)[np.argsort(-counts.sum(axis=1), kind="stable")]
        model = DiscoveryModel(options, self.plugins.describe(), topics, codebook)
        bundle = model.to_bundle()
        return Bundle(bundle.note, bundle.arrays, {"model.mottle": model.to_bytes()})

    def label(
        self,
        fit: Step,
        extract: Step,
        shard: Sequence[File],
        outputs: dict[str, str],
        context: Context,
    ) -> Bundle:
        with context.load(fit) as bundle:
            model = DiscoveryModel.from_bundle(bundle)
        files, areas = {}, np.zeros(len(model.topics), int)
        overlays: list[tuple[str, str]] = []
        for index, grid, shape in _grids(extract, context):
            tokens = gibbs.gather([self._item(grid, shape, model.codebook)], len(model.codebook))
            with self.plugins.use("sampler", Sampler) as sampler:
                mix = gibbs.infer(
                    sampler,
                    tokens,
                    model.topics,
                    self.options.alpha,
                    sweeps=40,
                    seed=self.options.seed,
                    threads=1,
                    advance=lambda _: context.advance(len(files) / len(shard)),
                )
            posterior = gibbs.normalised(mix * model.topics.T[tokens.words[:, 0]])
            smooth = cv2.GaussianBlur(posterior.reshape(*grid.shape[:2], -1), (0, 0), 2)
            labels = np.atleast_3d(cv2.resize(smooth, shape[::-1])).argmax(axis=2).astype(np.uint8)
            areas += np.bincount(labels.ravel(), minlength=len(areas))
            files[outputs[shard[index].name]] = _png(labels)
            if len(overlays) < 2:
                overlay = read_image(shard[index]) // 2 + PALETTE[labels] // 2
                overlays.append((shard[index].name, picture(overlay)))
        return Bundle(
            {"areas": areas.tolist(), "overlays": overlays, "count": len(files)}, {}, files
        )

    def report(self, labelled: Sequence[Step], context: Context) -> Bundle:
        notes = []
        for step in labelled:
            with context.load(step) as bundle:
                notes.append(bundle.note)
        areas = np.sum([note["areas"] for note in notes], axis=0)
        page = render(
            "discovery.html",
            shares=(areas / areas.sum()).tolist(),
            count=sum(note["count"] for note in notes),
            overlays=[overlay for note in notes for overlay in note["overlays"]][:48],
        )
        return Bundle(files={"report.html": page})

    def _item(self, grid: Floats, shape: tuple[int, int], codebook: Floats) -> gibbs.Item:
        rows, columns, depth = grid.shape
        cell = np.array([shape[1] / columns, shape[0] / rows])
        positions = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * cell
        sites = Sites(positions, float(np.sqrt(cell.prod())))
        with self.plugins.use("prior", Prior) as prior:
            found = checked_candidates(prior.assign(sites), len(sites), self.plugins.label("prior"))
        words = nearest(grid.reshape(-1, depth), codebook)
        return gibbs.Item(np.repeat(words[:, None], self.options.particles, axis=1), found)


def _grids(extract: Step, context: Context) -> Iterator[tuple[int, Floats, tuple[int, int]]]:
    with context.load(extract) as bundle:
        for index, (height, width) in bundle.note["shapes"].items():
            yield int(index), bundle.arrays[index], (height, width)


def _png(labels: Bytes) -> bytes:
    image, stream = Image.fromarray(labels), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(stream, "png", compress_level=1)
    return stream.getvalue()


TASK = Task(DiscoverOptions, resolve, plan)
