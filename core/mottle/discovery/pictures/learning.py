"""The step that learns the codebook and the topics from a sample of shards."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from mottle import gibbs
from mottle.arrays import Floats
from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor
from mottle.contracts.samplers import Tokens
from mottle.corpus import natural_order
from mottle.discovery import fitting
from mottle.discovery.options import DiscoverOptions
from mottle.discovery.pictures import codebook, views
from mottle.discovery.pictures.grouping import WordGraph
from mottle.discovery.pictures.model import Inference, PictureModel
from mottle.discovery.pictures.shards import Shard
from mottle.parallel import thread_map
from mottle.registry import Plugins
from mottle.steps import Context, Portion, Step

_SITES = 600_000
"""Topics are fitted on evenly spread items with about this many patches in all."""


def learn(
    sample: Sequence[tuple[Shard, Step]],
    frames: int,
    options: DiscoverOptions,
    plugins: Plugins,
    context: Context,
) -> Bundle:
    """`sample` pairs shards with the steps that extracted their `frames` frames."""

    def grids() -> Iterator[Floats]:
        for _, step in sample:
            with context.load(step) as bundle:
                for _, features in views.stored(bundle):
                    context.advance(0)
                    yield features

    with plugins.use("features", PatchExtractor) as extractor:
        manner = {"contextual": extractor.contextual, "plain": options.paper}
    rng = np.random.default_rng(options.seed)
    book = codebook.learn(grids(), frames, options.words, rng, Portion(context, 0, 0.2), **manner)
    tokens = _tokens(sample, book, options, plugins, Portion(context, 0.2, 0.5))

    graph = WordGraph(book.centres, np.bincount(tokens.words.ravel(), minlength=tokens.n_words))
    counts, choice = options.topic_counts, None
    if len(counts) > 1:
        scores = {}
        for count in counts:
            context.advance(0.5)
            scores[count] = graph.silhouette(count)
        choice = fitting.choose(scores, "how well the topics' patches separate (silhouette)")
    count = choice["chosen"] if choice else counts[0]
    propose = partial(_start, tokens, graph, count, options)
    fit = fitting.fit(tokens, propose, options, plugins, Portion(context, 0.5, 1, resumable=True))

    inference = Inference(**options.model_dump(include=set(Inference.model_fields)))
    model = PictureModel(inference, plugins.describe(), fit.topics, book)
    summary = {
        "topics": count,
        "choice": choice,
        "log_likelihood": [round(v, 4) for v in fit.trace],
    }
    saved = model.to_bundle()
    return Bundle(
        saved.note | {"summary": summary}, saved.arrays, {"model.mottle": model.to_bytes()}
    )


def _start(
    tokens: Tokens, graph: WordGraph, count: int, options: DiscoverOptions, rng: np.random.Generator
) -> fitting.Start:
    beta = np.full((count, tokens.n_words), options.beta, np.float32)
    if options.paper:
        return fitting.Start(rng.integers(count, size=tokens.words.shape, dtype=np.int32), beta)
    groups = graph.groups(count)
    return fitting.Start(groups.astype(np.int32)[tokens.words], beta + graph.prior(groups, count))


def _tokens(
    sample: Sequence[tuple[Shard, Step]],
    book: codebook.Codebook,
    options: DiscoverOptions,
    plugins: Plugins,
    context: Context,
) -> Tokens:
    def quantise(index: int) -> list[list[views.Worded]]:
        shard, step = sample[index]
        frames = []
        with context.load(step) as bundle:
            for view, features in views.stored(bundle):
                context.advance(index / len(sample) / 2)
                frames.append(views.Worded(view, book.words(features)))
        return [frames] if frames and views.together(shard, plugins) else [[f] for f in frames]

    def place(index: int) -> gibbs.Item:
        context.advance(0.5 + index / len(runs) / 2)
        return views.item(runs[index], options.settled_particles, plugins)

    runs = [
        run for each in thread_map(quantise, range(len(sample)), context.threads) for run in each
    ]
    runs.sort(key=lambda run: natural_order(run[0].view.name))
    stride = 1 + sum(len(frame.words) for run in runs for frame in run) // _SITES
    items = thread_map(place, range(0, len(runs), stride), context.threads)
    return gibbs.gather(items, len(book.centres))
