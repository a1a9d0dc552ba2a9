"""The step that learns the codebook and the topics from a sample of shards."""

from collections.abc import Iterator, Sequence
from functools import partial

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
from mottle.discovery.pictures.model import Inference, PictureModel
from mottle.discovery.pictures.shards import Shard
from mottle.parallel import thread_map
from mottle.registry import Plugins
from mottle.steps import Context, Portion, Step

_SITES = 600_000
"""Topics are fitted on evenly spread items with about this many patches in all."""
_MEASURE = "how well each topic holds together and stands apart from the others (modularity)"

Run = list[views.Worded]
"""A photo, or consecutive frames that share documents."""


def learn(
    sample: Sequence[tuple[Shard, Step]],
    options: DiscoverOptions,
    plugins: Plugins,
    context: Context,
    **sizes: int,
) -> Bundle:
    """`sample` pairs shards with the steps that extracted them; `sizes` are the codebook's."""

    def grids() -> Iterator[tuple[str, Floats]]:
        for _, step in sample:
            with context.load(step) as bundle:
                for view, features in views.stored(bundle):
                    context.advance(0)
                    yield view.name, features

    manner: codebook.Manner = "plain"
    if not options.paper:
        with plugins.use("features", PatchExtractor) as extractor:
            manner = "contextual" if extractor.contextual else "principal"
    first = Portion(context, 0, 0.2)
    book = codebook.learn(grids(), options.words, manner, options.seed, first, **sizes)
    runs = _quantise(sample, book, plugins, Portion(context, 0.2, 0.35))
    tokens = _tokens(runs, len(book.centres), options, plugins, Portion(context, 0.35, 0.5))

    frequencies = np.bincount(tokens.words.ravel(), minlength=tokens.n_words)
    asked, advance = options.topic_counts, Portion(context, 0.5, 0.6).advance
    counts = range(min(asked.start, tokens.n_words), min(asked.stop, tokens.n_words + 1))
    grouping = group(book.centres, frequencies, _neighbours(runs), counts, advance)
    choice = fitting.choose(grouping.scores, _MEASURE) if len(counts) > 1 else None
    propose = partial(_start, tokens, grouping, options)
    fit = fitting.fit(tokens, propose, options, plugins, Portion(context, 0.6, 1, resumable=True))

    inference = Inference(**options.model_dump(include=set(Inference.model_fields)))
    model = PictureModel(inference, plugins.describe(), fit.topics, book)
    summary = {
        "topics": len(fit.topics),
        "choice": choice,
        "log_likelihood": [round(v, 4) for v in fit.trace],
    }
    saved, told = model.to_bundle(), {"summary": summary, "notices": []}
    if counts.start < asked.start:
        told["notices"] = [f"the pictures are too plain for more topics than {counts.start}"]
    return Bundle(saved.note | told, saved.arrays, {"model.mottle": model.to_bytes()})


def _start(
    tokens: Tokens, grouping: Grouping, options: DiscoverOptions, rng: np.random.Generator
) -> fitting.Start:
    beta = np.full(grouping.prior.shape, options.beta, np.float32)
    if options.paper:
        return fitting.Start(rng.integers(len(beta), size=tokens.words.shape, dtype=np.int32), beta)
    return fitting.Start(grouping.groups.astype(np.int32)[tokens.words], beta + grouping.prior)


def _quantise(
    sample: Sequence[tuple[Shard, Step]],
    book: codebook.Codebook,
    plugins: Plugins,
    context: Context,
) -> list[Run]:
    """The words of evenly spread items."""

    def read(index: int) -> list[Run]:
        shard, step = sample[index]
        frames = []
        with context.load(step) as bundle:
            for view, features in views.stored(bundle):
                context.advance(index / len(sample))
                frames.append(views.Worded(view, book.words(features)))
        return views.runs(frames, shard, plugins)

    runs = [run for each in thread_map(read, range(len(sample)), context.threads) for run in each]
    runs.sort(key=lambda run: natural_order(run[0].view.name))
    return runs[:: 1 + sum(len(frame.words) for run in runs for frame in run) // _SITES]


def _tokens(
    runs: Sequence[Run], n_words: int, options: DiscoverOptions, plugins: Plugins, context: Context
) -> Tokens:
    def place(index: int) -> gibbs.Item:
        context.advance(index / len(runs))
        return views.item(runs[index], options.settled_particles, plugins)

    return gibbs.gather(thread_map(place, range(len(runs)), context.threads), n_words)


def _neighbours(runs: Sequence[Run]) -> Integers:
    """(N, 2): the words of patches that lie side by side, or one above the other."""
    grids = [each.words.reshape(each.view.appearance.shape[:2]) for run in runs for each in run]
    grids += [grid.T for grid in grids]
    return np.concatenate([np.dstack([grid[1:], grid[:-1]]).reshape(-1, 2) for grid in grids])
