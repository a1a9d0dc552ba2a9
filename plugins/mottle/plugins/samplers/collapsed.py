"""The paper's sampler, written plainly: the reference that faster ones are compared with."""

import numpy as np

from mottle.plugin_api import Chain, Floats, Hyperparameters, Sampler, State, Tokens
from mottle.plugins.samplers._collapsed import redraw
from mottle.plugins.samplers.counts import first_choices, generator, tally

_TERMS_PER_CALL = 2**24
"""Work between returns to Python, where Ctrl-C is noticed."""


class Collapsed(Sampler):
    """The paper's collapsed Gibbs sampler, on one thread."""

    def start(
        self, tokens: Tokens, model: Hyperparameters, state: State, *, seed: int, threads: int
    ) -> Chain:
        return CollapsedChain(tokens, model, state, seed)


class CollapsedChain:
    """The state, and its counts by topic k, word w and document j."""

    def __init__(self, tokens: Tokens, model: Hyperparameters, state: State, seed: int) -> None:
        self.tokens, self.model, self.seed, self.sweeps = tokens, model, seed, state.sweeps
        self.topics = np.array(state.topics, np.int32, order="C")
        self.choices = first_choices(tokens, state, seed)
        n_topics, n_documents = len(model.beta), int(tokens.document_bounds[-1])
        documents = np.take_along_axis(tokens.candidates, self.choices, axis=1)
        self.n_kw = tally(
            np.zeros(model.beta.shape, np.int32), self.topics.ravel(), tokens.words.ravel()
        )
        self.n_jk = tally(
            np.zeros((n_documents, n_topics), np.int32), documents.ravel(), self.topics.ravel()
        )
        self.n_k = self.n_kw.sum(axis=1, dtype=np.int32)
        self.n_j = self.n_jk.sum(axis=1, dtype=np.int32)
        self.beta_sum = model.beta.sum(axis=1, dtype=np.float64)

    def sweep(self) -> None:
        n_sites, n_particles = self.topics.shape
        terms_per_site = n_particles * (len(self.n_k) + self.tokens.candidates.shape[1])
        step = max(1, _TERMS_PER_CALL // terms_per_site)
        random = generator(self.seed, self.sweeps)
        for first in range(0, n_sites, step):
            redraw(self, first, 1 - random.random((min(step, n_sites - first), n_particles, 2)))
        self.sweeps += 1

    def state(self) -> State:
        return State(self.topics.copy(), self.choices.copy(), self.sweeps)

    def topic_word_counts(self) -> Floats:
        return self.n_kw.astype(np.float32)

    def document_topic_counts(self) -> Floats:
        return self.n_jk.astype(np.float32)
