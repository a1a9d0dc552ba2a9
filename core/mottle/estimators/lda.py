"""Latent Dirichlet allocation as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from mottle import gibbs, limits
from mottle.arrays import Floats
from mottle.contracts.samplers import Sampler
from mottle.errors import InputError
from mottle.estimators.term_matrix import TermMatrixTransformer
from mottle.registry import Plugins
from mottle.text.counts import Counts, as_counts, with_values
from mottle.text.lda import Fit
from mottle.text.mixes import Mixer, held_out_perplexity
from mottle.text.options import TopicsOptions

_DEFAULT = TopicsOptions()


class LDA(TermMatrixTransformer):
    """Topics of a (documents, terms) matrix of counts, by Gibbs sampling.

    `X` is an array, a sparse matrix, a data frame, or the path of anything that `mottle topics`
    reads. In fitting, a fraction is rounded up or down at random, which keeps its mean.

    Parameters
    ----------
    n_components : int
        Topics.
    doc_topic_prior, topic_word_prior : float, optional
        The Dirichlet priors alpha and beta: by default 0.1 and 0.01.
    max_iter : int
        Sweeps over all tokens. They start from a draft of the topics, made from a sample.
    n_jobs : int, optional
        Threads, by default one a core. They change no result.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : (n_components, terms) array
        Each topic's count of each term, plus beta; the largest topic first.
    doc_topic_prior_, topic_word_prior_ : float
    n_iter_ : int
    words_ : (terms,) array
        Each column's word, if `X` was a path of texts.
    """

    def __init__(
        self,
        n_components: int = _DEFAULT.topics,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        max_iter: int = _DEFAULT.sweeps,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_scalar(
            self.n_components, "n_components", Integral, min_val=1, max_val=limits.MAX_TOPICS
        )
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        alpha = self.doc_topic_prior_ = self._prior("doc_topic_prior", _DEFAULT.alpha)
        beta = self.topic_word_prior_ = self._prior("topic_word_prior", _DEFAULT.beta)
        matrix, seed = self._matrix(X, reset=True), self._seed()
        whole = np.floor(matrix.data + np.random.default_rng(seed).random(matrix.nnz))
        if not whole.any():
            raise InputError(f"X has no tokens in its {matrix.shape[0]} sample(s)")
        with Plugins.of(_DEFAULT, {}).use("sampler", Sampler) as sampler:
            fit = Fit(sampler, self.n_components, alpha, beta, self.max_iter, seed, self._threads())
            counts = fit.mean_counts(as_counts(with_values(matrix, whole)))
        self.components_ = counts.astype(matrix.dtype) + beta
        self.n_iter_ = self.max_iter
        return self

    def transform(self, X: Any) -> Floats:
        """(documents, n_components): each document's topic mix, which sums to 1."""
        check_is_fitted(self)
        matrix = self._matrix(X, reset=False)
        mixes = self._mixes(matrix).astype(matrix.dtype, copy=False)
        return np.asarray(mixes / mixes.sum(axis=1, keepdims=True))

    def perplexity(self, X: Any) -> float:
        """Of half of each document's tokens, given the other half. Lower is better."""
        check_is_fitted(self)
        topics, rng = gibbs.normalised(self.components_), np.random.default_rng(0)
        counts = as_counts(self._matrix(X, reset=False))
        found = held_out_perplexity(counts, topics, self.doc_topic_prior_, rng)
        if found is None:
            raise InputError("X has too few tokens to measure perplexity by")
        return found

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log probability of the tokens that `perplexity` predicts. Higher is better."""
        return -float(np.log(self.perplexity(X)))

    def _mixes(self, matrix: Counts) -> Floats:
        mixer = Mixer(gibbs.normalised(self.components_), self.doc_topic_prior_)
        return mixer.mixes(as_counts(matrix), self._threads())

    def _prior(self, name: str, default: float) -> float:
        value = default if getattr(self, name) is None else getattr(self, name)
        return float(check_scalar(value, name, Real, min_val=1e-6, max_val=1e6))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
