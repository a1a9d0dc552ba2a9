"""Time to the likelihood that tomotopy has after 200 sweeps of the newsgroups.

`python -m benchmarks.text_lda [TOPICS:THREADS...]`

The likelihood is log p(words, topics) a token. Fewer and broader topics can raise it while they
predict worse, so the perplexity of documents that neither has seen stands beside it.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import data, print_table
from benchmarks.peers.text_scripts import COUNTING, NEWSGROUPS, read_texts, tomotopy_model
from mottle import LDA
from mottle.arrays import Floats
from mottle.gibbs import normalised
from mottle.plugins.samplers.blocked import Blocked
from mottle.text.counts import Counts, as_counts
from mottle.text.lda import Fit
from mottle.text.mixes import held_out_perplexity

ALPHA, BETA = 0.1, 0.01
PEER_SWEEPS = 200
CHECK_EVERY = 10


def log_evidence(counts: Floats, prior: float) -> float:
    """Of rows of counts, each under a symmetric Dirichlet prior."""
    cells, total = counts[counts > 0].astype(float), counts.shape[1] * prior
    rows = gammaln(counts.sum(axis=1, dtype=float) + total) - gammaln(total)
    return float((gammaln(cells + prior) - gammaln(prior)).sum() - rows.sum())


def perplexity(held_out: Counts, topic_word: Floats) -> float:
    topics, rng = normalised(topic_word + BETA), np.random.default_rng(0)
    return held_out_perplexity(held_out, topics, ALPHA, rng) or np.inf


def race(counts: Counts, held_out: Counts, topics: int, threads: int) -> list[object]:
    clock = time.process_time if threads == 1 else time.perf_counter
    peer = tomotopy_model(counts, topics)
    started = clock()
    peer.train(PEER_SWEEPS, workers=threads)
    peer_seconds = clock() - started
    table = np.zeros((topics, counts.shape[1]))
    for topic, row in enumerate(table):
        row[np.array(peer.used_vocabs, int)] = (
            peer.get_topic_word_dist(topic, normalize=False) - BETA
        )
    goals = peer.ll_per_word, perplexity(held_out, table.round())

    fit, seconds = Fit(Blocked(), topics, ALPHA, BETA, PEER_SWEEPS, 0, threads), 0.0
    default = ""
    started = clock()
    for done, chain in fit.run(counts, None, lambda _: None):
        if done % CHECK_EVERY == 0:
            seconds += clock() - started
            table = chain.topic_word_counts()
            total = log_evidence(table, BETA) + log_evidence(chain.document_topic_counts(), ALPHA)
            reached = total / counts.sum(), perplexity(held_out, table)
            if reached[0] >= goals[0]:
                break
            started = clock()
    if topics == LDA().n_components:  # what `mottle topics` delivers, for text_commands.py
        default = f"{LDA(n_jobs=threads).fit(counts).perplexity(held_out):,.0f}"
    shown = (f"{likelihood:.3f}, {surprise:,.0f}" for likelihood, surprise in (goals, reached))
    return [topics, threads, *shown, done, peer_seconds, seconds, seconds / peer_seconds, default]


def rows(cases: list[str]) -> Iterator[list[object]]:
    texts = read_texts(data() / NEWSGROUPS)
    counts = as_counts(CountVectorizer(**COUNTING).fit_transform(texts))
    unseen = np.arange(len(texts)) % 20 == 0
    used = np.unique(counts[~unseen].indices)
    fitted, held_out = (as_counts(counts[rows][:, used]) for rows in (~unseen, unseen))
    for case in cases:
        yield race(fitted, held_out, *map(int, case.split(":")))


if __name__ == "__main__":
    header = ["Topics", "Threads", "tomotopy: likelihood, perplexity", "Mottle: the same"]
    print_table(
        f"LDA of the newsgroups, to tomotopy's fit after {PEER_SWEEPS} sweeps",
        [*header, "Mottle's sweeps", "tomotopy, s", "Mottle, s", "Ratio", "Default perplexity"],
        rows(sys.argv[1:] or ["20:2", "100:2", "500:2"]),
    )
