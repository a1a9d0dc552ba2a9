"""Niches: recurring mixes of categories among a point's neighbours. Topics start from them."""

import functools

import numpy as np
from scipy import sparse

from mottle import gibbs
from mottle.arrays import Array, Floats, Integers
from mottle.contracts.samplers import Tokens
from mottle.kmeans import kmeans, nearest

_PROBES = 4000
"""Neighbourhoods that are clustered."""
_TERMS = 256
"""Words that describe a neighbourhood; the rarer ones count as one."""
_FOLDS = 5
_SHARPNESS = (0.25, 1, 4)
PSEUDOCOUNT = 0.5
_ALL = slice(None)
_EVIDENCE, _OWN_EVIDENCE = 0.2, 0.5
"""The powers of the likelihood of a point's neighbours, and of its own word, in its mix."""
_ROUNDS, _CONTAGION = 4, 1.3
"""A power above 1 lets a topic that leads among the neighbours gain with each round."""


class Neighbourhoods:
    """Two sites are neighbours to the degree that the prior lets them share a document."""

    def __init__(self, tokens: Tokens) -> None:
        self.words, self.n_words = tokens.words[:, 0], tokens.n_words
        self._membership = gibbs.membership(tokens)
        self._sizes = np.maximum(self._membership.sum(axis=0), 1e-9)[:, None]

    def evidence(self, topics: Floats) -> Floats:
        """(S, K): the log likelihood of each site's neighbours under each topic."""
        return self._pooled(np.log(topics).T.take(self.words, axis=0))

    def settled(self, local: Floats, evidence: Floats, topics: Floats) -> Floats:
        """(S, K): the sampler's `local` mix, brought into agreement with the neighbours'.

        Documents do not inform each other, so the local mix alone is speckled where two topics
        are alike or cells of a type clump. A few rounds of mean-field updates mend that.
        """
        own = topics.T.take(self.words, axis=0)
        alone = weighed(local, _EVIDENCE * evidence)
        around = self._averaged(alone)
        for _ in range(_ROUNDS):
            around = self._averaged(gibbs.normalised(around**_CONTAGION * own))
        return gibbs.normalised(alone * around**2 * own**_OWN_EVIDENCE)

    def niches(self, count: int, rng: np.random.Generator, tries: int = 1) -> Integers:
        """(S,): the niche, of `count`, whose mix of words best explains each site's neighbours."""
        common = np.argsort(-np.bincount(self.words, minlength=self.n_words), kind="stable")
        terms = np.minimum(np.argsort(common), _TERMS)[self.words]
        documents = sparse.csr_array(self._membership.T @ _one_hot(terms) / self._sizes)
        probes = self._membership[rng.permutation(len(terms))[: max(_PROBES, 200 * count)]]
        mixes = sparse.csr_array(probes @ documents).toarray()
        found = (_cluster(mixes.astype(np.float32), count, rng) for _ in range(tries))
        _, centres = max(found, key=lambda each: each[0])
        fits = np.asarray(self._membership @ (documents @ np.log(centres).T))
        return np.asarray(fits.argmax(axis=1), np.int32)

    def word_counts(self, niches: Integers, count: int, among: Array | slice = _ALL) -> Floats:
        """(count, W): how often each niche holds each word."""
        pairs = (niches.astype(np.int64) * self.n_words + self.words)[among]
        counts = np.bincount(pairs, minlength=count * self.n_words)
        return counts.reshape(count, -1).astype(np.float32)

    def gain(self, niches: Integers, block: int) -> float:
        """How much better the niches predict a held-out word than no niches do, in nats.

        Sites are held out `block` neighbours at a time, which would else give each other away.
        """
        count = int(niches.max()) + 1
        blocks = np.arange(len(niches)) // block
        folds = np.random.default_rng(0).integers(_FOLDS, size=blocks[-1] + 1)[blocks]
        gains = np.zeros(len(_SHARPNESS))
        for held in (folds == fold for fold in range(_FOLDS)):
            counts = self.word_counts(niches, count, ~held) + PSEUDOCOUNT
            likelihood = gibbs.normalised(counts).T.take(self.words, axis=0)
            evidence = self._pooled(np.log(likelihood) * ~held[:, None], held)
            shares, likelihood = counts.sum(axis=1) / counts.sum(), likelihood[held]
            for index, sharpness in enumerate(_SHARPNESS):
                belief = weighed(shares, sharpness * evidence)
                predicted = np.einsum("sk,sk->s", belief, likelihood)
                gains[index] += np.log(predicted / (likelihood @ shares)).sum(dtype=float)
        return float(gains.max() / len(niches))

    def _averaged(self, mix: Floats) -> Floats:
        return np.asarray(self._membership @ (self._membership.T @ mix / self._sizes + 1e-6))

    def _pooled(self, values: Floats, at: Integers | None = None) -> Floats:
        sites = self._membership if at is None else self._membership[at]
        return np.asarray(sites @ (self._membership.T @ values))


def weighed(prior: Floats, evidence: Floats) -> Floats:
    """Bayes' rule on rows, where `evidence` is a log likelihood."""
    peak = functools.reduce(np.maximum, evidence.T)  # `max` is slow on short rows
    return gibbs.normalised(prior * np.exp(evidence - peak[:, None]))


def _cluster(mixes: Floats, count: int, rng: np.random.Generator) -> tuple[float, Floats]:
    """k-means under the Kullback-Leibler divergence: the mean log likelihood, and the centres.

    It starts from too many clusters and merges the most alike, which finds small niches too.
    """
    roots = np.sqrt(mixes)  # distances between these do not drown rare words
    sums = _one_hot(nearest(roots, kmeans(roots, 3 * count, rng, rounds=5))).T @ mixes
    sums = _merged(sums.astype(float) + 1e-9, count)
    floor = 1e-3 * mixes.mean(axis=0) + 1e-6
    for _ in range(15):
        centres = gibbs.normalised(sums + floor)
        fits = mixes @ np.log(centres).T
        sums = _one_hot(fits.argmax(axis=1)).T @ mixes
    return float(fits.max(axis=1).mean()), centres


def _merged(sums: Floats, count: int) -> Floats:
    """Join the two rows whose union loses the least likelihood, until `count` remain."""

    def likelihood(rows: Floats) -> Floats:
        return np.asarray((rows * np.log(rows / rows.sum(axis=-1, keepdims=True))).sum(axis=-1))

    own = likelihood(sums)
    joint = np.stack([likelihood(sums + row) for row in sums])
    while len(sums) > count:
        loss = own[:, None] + own - joint
        np.fill_diagonal(loss, np.inf)
        kept, gone = divmod(int(loss.argmin()), len(sums))
        sums[kept] += sums[gone]
        own[kept] = joint[kept, gone]
        joint[kept] = joint[:, kept] = likelihood(sums + sums[kept])
        rest = np.arange(len(sums)) != gone
        sums, own, joint = sums[rest], own[rest], joint[np.ix_(rest, rest)]
    return sums


def _one_hot(codes: Integers) -> "sparse.csr_array[np.float32]":
    rows = np.arange(len(codes) + 1)
    return sparse.csr_array((np.ones(len(codes), np.float32), codes, rows))
