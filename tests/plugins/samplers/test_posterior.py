"""The samplers draw from the right distribution, and the check would notice if they did not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mottle.checks.samplers import check_sampler, exact_posterior
from mottle.errors import PluginError
from mottle.plugin_api import Hyperparameters, Sampler, State, Tokens
from mottle.plugins.samplers.blocked import Blocked
from mottle.plugins.samplers.collapsed import Collapsed, CollapsedChain
from mottle.plugins.samplers.counts import generator


def test_collapsed_is_exact():
    check_sampler(Collapsed(), sweeps=6000)


@pytest.mark.parametrize("word_blocks", [0, 2])
def test_blocked_is_exact(instructions, word_blocks):
    check_sampler(Blocked(word_blocks=word_blocks), sweeps=2000, seed=word_blocks)


def test_the_enumeration_matches_a_sum_by_hand():
    """Two tokens of one word in one document, with K = W = 2 and α = β = 1.

    The second joins the first with odds (2/3 · 2/3) to (1/3 · 1/2), or 8 to 3.
    """
    zeros = np.zeros((2, 1), np.int32)
    tokens = Tokens(zeros, zeros, np.ones((2, 1)), np.array([0, 2]), np.array([0, 1]), 2)
    topics, _, probability = exact_posterior(tokens, Hyperparameters(1, np.ones((2, 2))))
    assert probability[topics[:, 0] == topics[:, 1]].sum() == pytest.approx(8 / 11)


class Stale(Sampler):
    """Draws the document given the topic that the token had before."""

    def start(self, tokens, model, state, *, seed, threads):
        if tokens.candidates.shape[1] == 1:
            return CollapsedChain(tokens, model, state, seed)
        return StaleChain(tokens, model, state, seed)


class StaleChain(CollapsedChain):
    def sweep(self):
        alpha, beta = self.model.alpha, self.model.beta
        random = generator(self.seed, self.sweeps)

        def pick(mass):
            return mass.cumsum().searchsorted((1 - random.random()) * mass.sum())

        for (s, p), w in np.ndenumerate(self.tokens.words):
            nearby, stale = self.tokens.candidates[s], self.topics[s, p]
            j = nearby[self.choices[s, p]]
            self.count(w, stale, j, -1)
            phi = (self.n_kw[:, w] + beta[:, w]) / (self.n_k + self.beta_sum)
            k = self.topics[s, p] = pick(phi * (self.n_jk[j] + alpha))
            theta = (self.n_jk[nearby, stale] + alpha) / (self.n_j[nearby] + len(beta) * alpha)
            self.choices[s, p] = pick(self.tokens.weights[s] * theta)
            self.count(w, k, nearby[self.choices[s, p]], +1)
        self.sweeps += 1

    def count(self, w, k, j, change):
        self.n_kw[k, w] += change
        self.n_k[k] += change
        self.n_jk[j, k] += change
        self.n_j[j] += change


def test_a_stale_topic_is_caught():
    with pytest.raises(PluginError, match=r"several documents.*the topic just drawn"):
        check_sampler(Stale())


def with_model(given, **changes):
    return given | {"model": replace(given["model"], **changes)}


MISTAKES = {
    "Take the token out": lambda given: with_model(given, alpha=2 * given["model"].alpha),
    "own sum of beta": lambda given: with_model(
        given, beta=np.full_like(given["model"].beta, given["model"].beta.mean())
    ),
    "add no counts": lambda given: with_model(given, fixed=False),
    "depend on `threads`": lambda given: given | {"seed": given["seed"] + given["threads"]},
    "two seeds": lambda given: given | {"seed": 0},
    "resumed": lambda given: given | {"state": replace(given["state"], choices=None)},
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_other_mistakes_are_caught_and_explained(advice):
    class Mistaken(Sampler):
        def start(self, tokens, model, state, **rest):
            given = {"tokens": tokens, "model": model, "state": state, **rest}
            return Collapsed().start(**MISTAKES[advice](given))

    with pytest.raises(PluginError, match=advice):
        check_sampler(Mistaken(), sweeps=1500)


@pytest.mark.parametrize("n_topics", [1, 8, 15, 20, 33, 100])
@pytest.mark.parametrize("n_candidates", [1, 9])
def test_full_batches_draw_each_outcome_at_its_rate(instructions, run, n_topics, n_candidates):
    """Tiny corpora never fill a vector. Here each token is alone, so its posterior is plain."""
    n, random = 20_000, np.random.default_rng(n_topics)
    phi = random.uniform(0.1, 1, (n_topics, 1)).astype(np.float32)
    prior = random.uniform(0.1, 1, n_candidates).astype(np.float32)
    documents = np.arange(n * n_candidates, dtype=np.int32).reshape(n, n_candidates)
    zeros, bounds = np.zeros((n, 1), np.int32), np.array([0, n])
    tokens = Tokens(zeros, documents, np.tile(prior, (n, 1)), bounds, bounds * n_candidates, 1)
    state = run(Blocked(), tokens, Hyperparameters(0.5, phi, True), State(zeros, zeros), 1).state()

    expected = n * (phi / phi.sum() * prior / prior.sum()).ravel()
    seen = np.bincount((state.topics * n_candidates + state.choices).ravel(), None, len(expected))
    assert ((seen - expected) ** 2 / expected).sum() < len(seen) + 6 * (2 * len(seen)) ** 0.5


@pytest.mark.parametrize(
    ("sampler", "n_candidates"),
    [(Collapsed(), 3), (Blocked(), 3), (Blocked(word_blocks=0), 1), (Blocked(word_blocks=8), 1)],
)
def test_planted_topics_are_recovered(problem, run, sampler, n_candidates):
    tokens, model, state = problem(
        sizes=[1500] * 12, n_topics=4, n_words=40, n_candidates=n_candidates, alpha=0.1
    )
    random = np.random.default_rng(1)

    def draw(odds):
        return (random.exponential(size=odds.shape) / (odds + 1e-300)).argmin(axis=1)

    phi = random.dirichlet([0.2] * 40, 4)
    theta = random.dirichlet([0.1] * 4, tokens.document_bounds[-1])
    documents = tokens.candidates[np.arange(len(tokens.words)), draw(tokens.weights.astype(float))]
    words = draw(phi[draw(theta[documents])]).astype(np.int32)[:, None]

    found = run(sampler, replace(tokens, words=words), model, state, 150).topic_word_counts()
    distance = abs(phi[:, None] - found / found.sum(axis=1, keepdims=True)).sum(axis=2) / 2
    assert distance[linear_sum_assignment(distance)].max() < 0.06


def test_blocked_settles_where_collapsed_does_with_many_topics(problem, run):
    """Covers word blocks at widths that are too large to enumerate."""
    tokens, model, state = problem(sizes=[400] * 8, n_topics=70, n_words=200, n_candidates=1)

    def crowding(sampler):
        chain, totals = run(sampler, tokens, model, state, 100), np.zeros(2)
        for _ in range(200):
            chain.sweep()
            counts = chain.topic_word_counts(), chain.document_topic_counts()
            totals += [(table * (table - 1)).sum() for table in counts]
        return totals

    assert crowding(Blocked(word_blocks=8)) == pytest.approx(crowding(Collapsed()), rel=0.02)
