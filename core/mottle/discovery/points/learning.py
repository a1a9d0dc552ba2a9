"""Choose the scale and the number of topics on held-out points, and fit topics from niches."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mottle.arrays import Floats
from mottle.discovery import fitting
from mottle.discovery.options import DiscoverOptions
from mottle.discovery.points.model import tokens_of
from mottle.discovery.points.niches import PSEUDOCOUNT, Neighbourhoods
from mottle.discovery.points.tissue import SCALES, Sample, windows
from mottle.errors import InputError
from mottle.registry import Plugins
from mottle.steps import Context, Portion

FAINT_GAIN = 0.005
"""A held-out gain below this, in nats a point, is hardly more than shuffled categories give."""
_SURVEY_POINTS = 40_000
_FIT_POINTS = 80_000, 400_000
"""Topics are fitted on a tenth of the points, within these bounds."""
_TRIES = 3
"""Clusterings behind one start."""
_BLOCKS = 8, 64
"""Neighbours held out together: few to choose the scale, and many to choose the number of topics,
so that clumps of one category earn no topic."""
_SCALE_TOLERANCE = 0.015
"""The share of the held-out gain that a coarser scale may give up."""
_DOUBLING_COST = 0.11
"""The share of the best held-out gain that twice as many topics must add."""
_PATIENCE = 4
"""Numbers of topics past the best that are tried."""
_ANCHOR = 30
"""How much more the niches' words weigh than the tokens. Left free, the sampler splits a large
region into purer topics and gives up the small ones."""


class Learned(NamedTuple):
    topics: Floats
    scale: int
    account: dict[str, Any]
    """For the report: the `trace`, and the comparisons of `scales` and of `topics`."""


def learn(
    samples: Sequence[Sample],
    n_words: int,
    options: DiscoverOptions,
    plugins: Plugins,
    context: Context,
) -> Learned:
    total, rng = sum(map(len, samples)), np.random.default_rng(options.seed)
    counts = [count for count in options.topic_counts if count <= total]
    if not counts:
        raise InputError(f"option topics: should be at most the number of points, {total:,}")

    surveyed = windows(samples, _SURVEY_POINTS, rng)
    gains: dict[int, float] = {}
    for scale in SCALES:
        context.advance(0.3 * len(gains) / len(SCALES))
        around = Neighbourhoods(tokens_of(surveyed, n_words, scale, 1, plugins))
        niches = around.niches(min(counts, key=lambda count: abs(count - 8)), rng)
        gains[scale] = around.gain(niches, _BLOCKS[0])
        good = _nearly_best(gains)
        if len(gains) > 2 and scale > 2 * max(good):
            break
    scale = max(good)

    part = windows(samples, np.clip(total // 10, *_FIT_POINTS), rng)
    tokens = tokens_of(part, n_words, scale, options.settled_particles, plugins)
    around = Neighbourhoods(tokens)
    choice = _choose_count(around, counts, rng, Portion(context, 0.3, 0.5))
    count = choice["chosen"] if choice else counts[0]

    def propose(rng: np.random.Generator) -> fitting.Start:
        niches = around.niches(count, rng, _TRIES)
        first = np.broadcast_to(niches[:, None], tokens.words.shape).copy()
        if options.beta:
            return fitting.Start(first, np.full((count, n_words), options.beta, np.float32))
        weight = _ANCHOR * tokens.words.shape[1]
        return fitting.Start(first, weight * (around.word_counts(niches, count) + PSEUDOCOUNT))

    fit = fitting.fit(tokens, propose, options, plugins, Portion(context, 0.5, 1, resumable=True))
    scales = {
        "chosen": scale,
        "scales": list(gains),
        "gains": [round(g, 4) for g in gains.values()],
    }
    return Learned(fit.topics, scale, {"trace": fit.trace, "scales": scales, "topics": choice})


def _nearly_best(gains: dict[int, float]) -> list[int]:
    best = max(gains.values())
    return [scale for scale, gain in gains.items() if gain >= best - _SCALE_TOLERANCE * abs(best)]


def _choose_count(
    around: Neighbourhoods, counts: Sequence[int], rng: np.random.Generator, context: Context
) -> dict[str, Any] | None:
    if len(counts) == 1:
        return None
    block = int(np.clip(len(around.words) // 32, *_BLOCKS))
    gains: dict[int, float] = {}
    for done, count in enumerate(counts):
        context.advance(done / len(counts))
        gains[count] = around.gain(around.niches(count, rng, _TRIES), block)
        cost = _DOUBLING_COST * max(*gains.values(), FAINT_GAIN)
        scores = {each: gain - cost * math.log2(each) for each, gain in gains.items()}
        if count - max(scores, key=scores.__getitem__) >= _PATIENCE:
            break
    measure = f"held-out gain in nats a point, less {cost:.2g} for each doubling of topics"
    return fitting.choose(scores, measure)
