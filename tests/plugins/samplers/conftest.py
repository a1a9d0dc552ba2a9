import numpy as np
import pytest

from mottle.plugin_api import Hyperparameters, State, Tokens
from mottle.plugins.samplers import blocked
from mottle.plugins.samplers._processor import instruction_sets
from mottle.plugins.samplers.instructions import load_kernel


@pytest.fixture
def use_instructions(monkeypatch):
    return lambda name: monkeypatch.setattr(blocked, "Kernel", load_kernel(name))


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def instructions(request, use_instructions):
    """Make `Blocked` use each build in turn."""
    if request.param not in instruction_sets():
        pytest.skip(f"this processor has no {request.param}")
    use_instructions(request.param)


@pytest.fixture(scope="session")
def problem():
    """Make a random corpus, model and first state. Items are rows of documents."""

    def make(
        seed=0, sizes=(300, 0, 1, 500), n_topics=5, n_words=20, n_candidates=3, n_particles=1,
        n_documents=12, alpha=0.3, beta=0.2, fixed=False,
    ):  # fmt: skip
        random = np.random.default_rng(seed)
        item = np.repeat(np.arange(len(sizes)), sizes)
        shape = len(item), n_candidates
        nearby = random.integers(n_documents, size=(len(item), 1)) + random.integers(3, size=shape)
        weights = random.random(shape) * (random.random(shape) < 0.7)
        weights[np.arange(len(item)), random.integers(n_candidates, size=len(item))] += 0.1
        tokens = Tokens(
            random.integers(n_words, size=(len(item), n_particles), dtype=np.int32),
            (item[:, None] * n_documents + nearby.clip(max=n_documents - 1)).astype(np.int32),
            weights.astype(np.float32),
            np.cumsum([0, *sizes]),
            np.arange(len(sizes) + 1) * n_documents,
            n_words,
        )
        betas = (beta * random.uniform(0.5, 2, (n_topics, n_words))).astype(np.float32)
        state = State(random.integers(n_topics, size=tokens.words.shape, dtype=np.int32))
        return tokens, Hyperparameters(alpha, betas, fixed), state

    return make


@pytest.fixture(scope="session")
def run():
    def run(sampler, tokens, model, state, sweeps=3, threads=1):
        chain = sampler.start(tokens, model, state, seed=7, threads=threads)
        for _ in range(sweeps):
            chain.sweep()
        return chain

    return run
