"""The step that learns the codebook and the topics from a sample of shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from mottle import gibbs
from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor
from mottle.contracts.samplers import Tokens
from mottle.corpus import natural_order
from mottle.discovery import fitting
from mottle.discovery.options import DiscoverOptions
from mottle.discovery.pictures import codebook, views
from mottle.discovery.pictures.grouping import Grouping, group
from mottle.discovery.pictures.items import Item, Worded, items
from mottle.discovery.pictures.model import Inference, PictureModel
from mottle.discovery.pictures.shards import Shard
from mottle.parallel import thread_map
from mottle.registry import Plugins
from mottle.steps import Context, Portion, Step

T = TypeVar("T")

_SITES = 300_000
"""Topics are fitted on evenly spread items with about this many patches in all."""
_MEASURE = "how well each topic holds together and stands apart from the others (modularity)"


@dataclass(frozen=True)
class Sample:
    shards: Sequence[tuple[Shard, Step]]
    """Each with the step that extracted it."""
    frames: int
    scenes: int
    """How many separate photos and clips the frames come from."""

    def visit(self, read: Callable[[Item], T], plugins: Plugins, context: Context) -> list[T]:
        """What `read` makes of each item, in the order of their names."""

        def visit_shard(index: int) -> list[tuple[str, T]]:
            (shard, step), found = self.shards[index], []
            with context.load(step) as bundle:
                for item in items(views.stored(bundle), shard, plugins):
                    context.advance(index / len(self.shards))
                    found.append((natural_order(item.views[0].name), read(item)))
            return found

        parts = thread_map(visit_shard, range(len(self.shards)), context.threads)
        found = sorted((each for part in parts for each in part), key=lambda each: each[0])
        return [value for _, value in found]


def learn(sample: Sample, options: DiscoverOptions, plugins: Plugins, context: Context) -> Bundle:
    book, shares, worded = _quantise(sample, options, plugins, Portion(context, 0, 0.6))
    particles = [item.particles(options.settled_particles) for item in worded]
    tokens = gibbs.gather(particles, len(book.centres))

    asked, advance = options.topic_counts, Portion(context, 0.6, 0.7).advance
    counts = range(min(asked.start, tokens.n_words), min(asked.stop, tokens.n_words + 1))
    grouping = group(book.centres, shares * tokens.words.size, _neighbours(worded), counts, advance)
    propose = partial(_start, tokens, grouping, options)
    fit = fitting.fit(tokens, propose, options, plugins, Portion(context, 0.7, 1, resumable=True))

    inference = Inference(**options.model_dump(include=set(Inference.model_fields)))
    model = PictureModel(inference, plugins.describe(), fit.topics, book)
    summary = {
        "topics": len(fit.topics),
        "choice": fitting.choose(grouping.scores, _MEASURE) if len(counts) > 1 else None,
        "log_likelihood": [round(v, 4) for v in fit.trace],
    }
    saved, told = model.to_bundle(), {"summary": summary, "notices": []}
    if counts.start < asked.start:
        told["notices"] = [f"the pictures are too plain for more topics than {counts.start}"]
    return Bundle(saved.note | told, saved.arrays, {"model.mottle": model.to_bytes()})


def _quantise(
    sample: Sample, options: DiscoverOptions, plugins: Plugins, context: Context
) -> tuple[codebook.Codebook, Floats, list[Worded]]:
    """Learn the codebook from every item, and find the words of those that topics are fitted on."""
    manner: codebook.Manner = "plain"
    if not options.paper:
        with plugins.use("features", PatchExtractor) as extractor:
            manner = "contextual" if extractor.contextual else "principal"
    quota = -(-codebook.patches_needed(options.words) // sample.frames)

    def draw(item: Item) -> tuple[Sequence[views.View], list[tuple[Floats, Floats]]]:
        grids = item.descriptions(contextual=manner == "contextual")
        return item.views, [codebook.draw(grid, quota, options.seed) for grid in grids]

    seen = sample.visit(draw, plugins, Portion(context, 0, 0.35))
    drawn, rng = [pair for _, pairs in seen for pair in pairs], np.random.default_rng(options.seed)
    book, shares = codebook.learn(
        drawn, options.words, manner, sample.scenes, rng, Portion(context, 0.35, 0.6)
    )
    stride = 1 + sum(view.patches for frames, _ in seen for view in frames) // _SITES
    chosen = {frames[0].name for frames, _ in seen[::stride]}

    def word(item: Item) -> Worded | None:
        return item.worded(book) if item.views[0].name in chosen else None

    return book, shares, list(filter(None, sample.visit(word, plugins, Portion(context, 0.6, 1))))


def _neighbours(worded: Sequence[Worded]) -> Integers:
    """(N, 2): the words of patches that lie side by side, or one above the other."""
    grids = [each for item in worded for grid in item.words for each in (grid, grid.T)]
    return np.concatenate([np.dstack([grid[1:], grid[:-1]]).reshape(-1, 2) for grid in grids])


def _start(
    tokens: Tokens, grouping: Grouping, options: DiscoverOptions, rng: np.random.Generator
) -> fitting.Start:
    beta = np.full(grouping.prior.shape, options.beta, np.float32)
    if options.paper:
        return fitting.Start(rng.integers(len(beta), size=tokens.words.shape, dtype=np.int32), beta)
    return fitting.Start(grouping.groups.astype(np.int32)[tokens.words], beta + grouping.prior)
