"""The step that labels a shard with known topics. `discover` and `apply` share it."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from mottle import gibbs
from mottle.arrays import Bytes, Floats
from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor
from mottle.contracts.priors import Prior
from mottle.contracts.samplers import Sampler
from mottle.discovery.pictures import _outlines, views
from mottle.discovery.pictures.films import Reel
from mottle.discovery.pictures.gallery import Gallery
from mottle.discovery.pictures.items import Worded, items
from mottle.discovery.pictures.model import PictureModel
from mottle.discovery.pictures.options import FrameOptions
from mottle.discovery.pictures.shards import Shard, Skipped
from mottle.registry import Plugins
from mottle.report.palette import PALETTE
from mottle.resampling import resample
from mottle.steps import Context, Portion, Step

_SWEEPS = 24


@dataclass(frozen=True)
class Labeller:
    model: PictureModel
    plugins: Plugins
    exports: FrameOptions

    def label(
        self, shard: Shard, extracted: Step | None, shown: Sequence[float], context: Context
    ) -> Bundle:
        """Label a shard whose features were stored by `extracted`, or are to be computed now.

        The frames at the places `shown`, from 0 to 1, are kept for the report.
        """
        skipped: Skipped = []
        files: dict[str, bytes] = {}
        areas = np.zeros(len(self.model.topics), np.int64)
        worded = list(self._words(shard, extracted, Portion(context, 0, 0.4)))
        frames = sum(len(item.views) for item in worded)
        gallery, reel = Gallery(frames, shown), Reel()
        done = 0

        def advance(_: float = 0) -> None:
            context.advance(0.4 + 0.6 * done / frames)

        grids = self._scores(worded, advance) if worded else []
        # The frames are read a second time, rather than all held at full size.
        for frame, scores in zip(views.read(shard, self.plugins, skipped), grids, strict=True):
            advance()
            image = views.shown(frame)
            labels = upsample(scores, image)
            files |= self._files(frame.name, image, labels)
            areas += Image.fromarray(labels).histogram()[: len(areas)]
            gallery.add(frame.name, image, labels, scores)
            if shard.film:
                reel.add(image, labels, frame.seconds)
            done += 1
        note = {"frames": done, "areas": areas.tolist(), "skipped": skipped, **gallery.note()}
        return Bundle(note, gallery.arrays() | reel.arrays(), files)

    def _words(self, shard: Shard, extracted: Step | None, context: Context) -> Iterator[Worded]:
        def looks() -> Iterator[tuple[views.View, Floats]]:
            if extracted:
                with context.load(extracted) as bundle:
                    yield from views.stored(bundle)
            else:
                for frame in views.read(shard, self.plugins, []):
                    yield views.look(frame, self.plugins)

        def counted() -> Iterator[tuple[views.View, Floats]]:
            for done, look in enumerate(looks()):
                context.advance(min(done / len(shard), 1))
                yield look

        return (item.worded(self.model.codebook) for item in items(counted(), shard, self.plugins))

    def _scores(
        self, worded: Sequence[Worded], advance: Callable[[float], None]
    ) -> Iterator[Floats]:
        """(rows, columns, K) for each frame of some items: how well each topic suits each patch."""
        topics, options = self.model.topics, self.model.options
        particles = [item.particles(options.particles) for item in worded]
        tokens = gibbs.gather(particles, topics.shape[1])
        with self.plugins.use("sampler", Sampler) as sampler:
            mix = gibbs.infer(
                sampler,
                tokens,
                topics,
                options.alpha,
                sweeps=_SWEEPS,
                seed=options.seed,
                threads=1,
                advance=advance,
            )
        with self.plugins.use("prior", Prior) as prior:
            power = 1.0 if options.paper else prior.evidence
        with self.plugins.use("features", PatchExtractor) as extractor:
            blur = extractor.blur
        grids = [grid for item in worded for grid in item.words]
        ends = np.cumsum([grid.size for grid in grids])
        by_word = gibbs.normalised(topics.T)
        for words, local in zip(grids, np.split(mix, ends[:-1]), strict=True):
            evidence = by_word[words]
            if blur:  # near an outline both sides become plausible, and the local mix decides
                evidence = np.dstack([_blurred(each, blur) for each in np.moveaxis(evidence, 2, 0)])
            yield gibbs.normalised(local.reshape(evidence.shape) * evidence**power)

    def _files(self, name: str, image: Bytes, labels: Bytes) -> Iterator[tuple[str, bytes]]:
        picture = Image.fromarray(labels)
        picture.putpalette(PALETTE.tobytes())
        yield f"labels/{name}.png", _png(picture)
        if self.exports.masks is not None:
            mask = np.where(labels == self.exports.masks, np.uint8(255), np.uint8(0))
            yield f"masks/{name}.png", _png(Image.fromarray(mask))
        if self.exports.cutouts is not None:
            cutout = np.dstack([image, np.full_like(labels, 255)])
            cutout[labels != self.exports.cutouts] = 0  # hidden pixels are erased, not just clear
            yield f"cutouts/{name}.png", _png(Image.fromarray(cutout))


def upsample(scores: Floats, image: Bytes) -> Bytes:
    """(height, width) labels that follow the image's outlines, from (rows, columns, K) scores."""
    winners: Bytes = scores.argmax(axis=2).astype(np.uint8)
    if winners.shape == image.shape[:2]:
        return winners
    labels = np.empty(image.shape[:2], np.uint8)
    colours = resample(image, *winners.shape)
    _outlines.upsample(scores, winners, colours, np.ascontiguousarray(image), labels)
    return labels


def _blurred(plane: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)


def _png(picture: Image.Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "png", compress_level=1)
    return stream.getvalue()
