"""A sampler for Mottle."""

import numpy as np

from mottle.plugin_api import Chain, Floats, Hyperparameters, Integers, Sampler, State, Tokens


class Template(Sampler):
    """An uncollapsed Gibbs sampler in NumPy: given the mixes and the topics, all draws at once."""

    api_version = 1

    def start(
        self, tokens: Tokens, model: Hyperparameters, state: State, *, seed: int, threads: int
    ) -> Chain:
        return TemplateChain(tokens, model, state, seed)


class TemplateChain:
    """S sites with P tokens and C candidates each; D documents, K topics and W words."""

    def __init__(self, tokens: Tokens, model: Hyperparameters, state: State, seed: int) -> None:
        self.tokens, self.model, self.seed = tokens, model, seed
        self.topics, self.sweeps = state.topics, state.sweeps
        if state.choices is None:
            prior = np.repeat(tokens.weights[:, None], tokens.words.shape[1], axis=1)
            self.choices = categorical(prior, np.random.default_rng(seed))
        else:
            self.choices = state.choices

    def sweep(self) -> None:
        tokens, model = self.tokens, self.model
        self.sweeps += 1
        random = np.random.default_rng([self.seed, self.sweeps])  # so that a chain can resume
        theta = dirichlet(self.document_topic_counts() + model.alpha, random)
        phi = model.beta
        if not model.fixed:
            phi = dirichlet(self.topic_word_counts() + model.beta, random)
        self.topics = categorical(theta[self.documents()] * phi.T[tokens.words], random)
        fits = theta[tokens.candidates[:, None], self.topics[..., None]]  # (S, P, C)
        self.choices = categorical(tokens.weights[:, None] * fits, random)

    def state(self) -> State:
        return State(self.topics.copy(), self.choices.copy(), self.sweeps)

    def documents(self) -> Integers:
        return np.take_along_axis(self.tokens.candidates, self.choices, axis=1)

    def topic_word_counts(self) -> Floats:
        return count(self.topics, self.tokens.words, self.model.beta.shape)

    def document_topic_counts(self) -> Floats:
        shape = self.tokens.document_bounds[-1], len(self.model.beta)
        return count(self.documents(), self.topics, shape)


def count(rows: Integers, columns: Integers, shape: tuple[int, ...]) -> Floats:
    cells = np.ravel_multi_index((rows.ravel(), columns.ravel()), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float32)


def dirichlet(concentrations: Floats, random: np.random.Generator) -> Floats:
    gammas = random.gamma(concentrations) + 1e-100  # a small concentration can give all zeros
    return np.asarray(gammas / gammas.sum(axis=1, keepdims=True))


def categorical(weights: Floats, random: np.random.Generator) -> Integers:
    """An index along the last axis, drawn in proportion to `weights`."""
    sums = weights.cumsum(axis=-1, dtype=float)
    thresholds = (1 - random.random(sums.shape[:-1])) * sums[..., -1]
    return np.asarray((sums < thresholds[..., None]).sum(axis=-1), np.int32)
