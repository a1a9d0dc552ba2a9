"""What must hold for any input: sound states, and draws that nothing but the seed changes."""

import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from mottle.errors import InputError
from mottle.plugin_api import State, Tokens
from mottle.plugins.samplers import blocked
from mottle.plugins.samplers._processor import instruction_sets
from mottle.plugins.samplers.blocked import Blocked
from mottle.plugins.samplers.collapsed import Collapsed
from mottle.plugins.samplers.crew import Crew
from mottle.plugins.samplers.instructions import VARIABLE, load_kernel

EDGES = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 99),
        "sizes": st.lists(st.sampled_from([0, 1, 2, 40, 150]), min_size=1, max_size=12),
        "n_topics": st.sampled_from([1, 2, 7, 8, 9, 16, 17, 24, 31, 32, 33, 65, 300]),
        "n_words": st.sampled_from([1, 3, 500]),
        "n_candidates": st.sampled_from([1, 1, 2, 9, 27, 256]),
        "n_particles": st.sampled_from([1, 3]),
        "n_documents": st.sampled_from([1, 4, 60]),
        "alpha": st.sampled_from([1e-30, 1e-4, 0.5, 1e6]),
        "beta": st.sampled_from([1e-42, 1e-4, 0.1, 1e6]),
        "fixed": st.booleans(),
    }
)
PATHS = {
    "spatial": (Blocked(), {"n_particles": 2}),
    "fixed": (Blocked(), {"fixed": True}),
    "drawn": (Blocked(word_blocks=0), {"n_candidates": 1, "n_words": 3000}),
    "word blocks": (Blocked(word_blocks=4), {"n_candidates": 1, "n_words": 900, "n_topics": 40}),
    "one item": (Blocked(), {"sizes": [40_000], "n_documents": 200}),
}


def draws(chain):
    state = chain.state()
    return np.stack([state.topics, state.choices])


def assert_sound(chain, tokens, model):
    topics, choices = draws(chain)
    assert np.take_along_axis(tokens.weights, choices, axis=1).all()
    n_kw, n_jk = np.zeros(model.beta.shape), np.zeros((tokens.document_bounds[-1], len(model.beta)))
    np.add.at(n_kw, (topics, tokens.words), 1)
    np.add.at(n_jk, (np.take_along_axis(tokens.candidates, choices, axis=1), topics), 1)
    assert np.array_equal(chain.topic_word_counts(), n_kw)
    assert np.array_equal(chain.document_topic_counts(), n_jk)


@settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(EDGES, st.sampled_from([1e-42, 1, 1e38]), st.sampled_from([None, 0, 1, 3]))
@example({"sizes": [1]}, 1, None)
@example({"sizes": [0], "n_candidates": 1}, 1, None)
@example({"sizes": [0]}, 1, None)
@pytest.mark.filterwarnings("error")
def test_edges(problem, run, use_instructions, shape, scale, word_blocks):
    tokens, model, state = problem(**shape)
    tokens = replace(tokens, weights=tokens.weights * np.float32(scale))
    assert_sound(run(Collapsed(), tokens, model, state), tokens, model)

    results = []
    for threads, name in enumerate(instruction_sets(), start=1):
        use_instructions(name)
        chain = run(Blocked(word_blocks=word_blocks), tokens, model, state, threads=threads)
        assert_sound(chain, tokens, model)
        results.append(draws(chain))
    assert all(np.array_equal(results[0], other) for other in results)


@pytest.mark.parametrize("path", PATHS)
def test_only_the_seed_changes_the_draws(problem, run, use_instructions, monkeypatch, path):
    sampler, shape = PATHS[path]
    tokens, model, state = problem(**{"sizes": [3000, 0, 1, 700] * 12} | shape)
    expected = draws(run(sampler, tokens, model, state, 4))
    monkeypatch.setattr(blocked, "_TERMS_PER_CALL", 100_000)
    for name in instruction_sets():
        use_instructions(name)
        for before, after in [(2, 3), (7, 1)]:
            halfway = run(sampler, tokens, model, state, 2, before).state()
            assert np.array_equal(draws(run(sampler, tokens, model, halfway, 2, after)), expected)


def test_one_large_item_gives_two_threads_work(problem, run):
    chain = run(Blocked(), *problem(**PATHS["one item"][1]), threads=2)
    assert all(len(tasks) > 1 for tasks in chain._schedule.phases)


def test_with_fixed_topics_an_item_draws_the_same_in_any_company(problem, run):
    tokens, model, state = problem(sizes=[200, 300, 100], n_particles=2, fixed=True)
    state = replace(state, choices=np.repeat(tokens.weights.argmax(axis=1)[:, None], 2, axis=1))
    own = slice(200, 500)
    arrays = tokens.words[own], tokens.candidates[own] - 12, tokens.weights[own]
    item = Tokens(*arrays, np.array([0, 300]), np.array([0, 12]), tokens.n_words)
    alone = run(Blocked(), item, model, State(state.topics[own], state.choices[own]))
    assert np.array_equal(draws(alone), draws(run(Blocked(), tokens, model, state))[:, own])


@pytest.mark.parametrize("sampler", [Collapsed(), Blocked(word_blocks=0), Blocked(word_blocks=3)])
@pytest.mark.parametrize("n_candidates", [1, 3])
def test_the_layout_of_the_input_changes_nothing(problem, run, sampler, n_candidates):
    tokens, model, state = problem(n_candidates=n_candidates, n_particles=2)
    view = np.broadcast_to(np.float32(0.25), model.beta.shape)
    expected = draws(run(sampler, tokens, replace(model, beta=view.copy()), state))
    names = "words", "candidates", "weights"
    turned = replace(tokens, **{name: np.asfortranarray(getattr(tokens, name)) for name in names})
    assert np.array_equal(draws(run(sampler, turned, replace(model, beta=view), state)), expected)


@pytest.mark.parametrize("sampler", [Collapsed(), Blocked()])
def test_tiny_probabilities_keep_their_odds(problem, run, sampler):
    tokens, model, state = problem(sizes=[4000], n_topics=2, n_words=1, n_candidates=2, alpha=1e6)
    tokens = replace(tokens, weights=np.tile(np.float32([1e-42, 3e-42]), (4000, 1)))
    model = replace(model, beta=np.float32([[3e-42], [1e-42]]), fixed=True)
    means = draws(run(sampler, tokens, model, state)).mean(axis=(1, 2))
    assert means == pytest.approx([0.25, 0.75], abs=0.03)


def test_a_sweep_leaves_subnormal_numbers_working(problem, run):
    run(Blocked(), *problem())
    assert np.float32(1e-40) * np.float32(1) > 0


def test_ctrl_c_stops_the_other_threads_in_the_middle_of_their_tasks():
    started, stopped = threading.Event(), threading.Event()

    def work(task, thread):
        if thread == 0:
            assert started.wait(30)
            signal.raise_signal(signal.SIGINT)
        started.set()
        try:
            for _ in range(6000):
                yield time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        Crew(2).run(work, [0, 1])
    assert stopped.wait(30)


def test_the_environment_chooses_the_instruction_set(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    assert load_kernel().__module__.endswith(instruction_sets()[-1])
    monkeypatch.setenv(VARIABLE, "baseline")
    code = f"import {blocked.__name__} as blocked; print(blocked.Kernel.__module__)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip().endswith(b"baseline")
    monkeypatch.setenv(VARIABLE, "mmx")
    with pytest.raises(InputError, match="'mmx'; this processor runs baseline"):
        load_kernel()
