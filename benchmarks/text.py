"""Retrieval, LSA and search, beside scikit-learn and gensim."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.similarities import MatrixSimilarity
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import mottle
from benchmarks.harness import MOTTLE, best_seconds, data, print_table, score
from benchmarks.peers.text_scripts import NEWSGROUPS, read, read_texts

THREADS = (1, 2)
Rows = Iterator[list[object]]


def retrieval(scratch: Path) -> Rows:
    def peer(rank: int) -> float:
        documents, queries = (pd.DataFrame(read(path)) for path in (source, asked))
        words = TfidfVectorizer(stop_words="english", sublinear_tf=True)
        svd = TruncatedSVD(rank, random_state=0)
        known = normalize(svd.fit_transform(words.fit_transform(documents["text"])))
        cosines = svd.transform(words.transform(queries["text"])) @ known.T
        pairs = pd.MultiIndex.from_product([queries["id"], documents["id"]])
        ranking = pd.Series(cosines.ravel(), pairs.set_names(["query", "document"]), name="score")
        ranking.to_csv(scratch / "peer.csv")
        return float(score("search", scratch / "peer.csv", relevant)["map"])

    for title, name in {"MED": "med", "Cranfield": "cran"}.items():
        folder, found = data() / "text" / name, scratch / f"{name}.csv"
        source, asked = folder / "documents.jsonl", folder / "queries.jsonl"
        relevant = folder / "relevant.csv"
        mottle.index(source, scratch / name)
        search = ["search", scratch / name, "--queries", asked, "--top", "2000", "--out", found]
        subprocess.run([*MOTTLE, *search], check=True, capture_output=True)
        yield [title, peer(100), peer(200), score("search", found, relevant)["map"]]


def lsa() -> Rows:
    for title, least in {"all words": 1, "words in 5 documents": 5}.items():
        words = TfidfVectorizer(stop_words="english", min_df=least, dtype=np.float32)
        matrix = words.fit_transform(read_texts(data() / NEWSGROUPS))
        for threads in THREADS:
            rivals = {
                "peer": TruncatedSVD(200, random_state=0),
                "ours": mottle.LSA(200, n_jobs=threads),
            }
            with threadpool_limits(threads):
                best = best_seconds({k: partial(v.fit, matrix) for k, v in rivals.items()}, 1)
            # Measured on the matrix, and not taken from what either says of itself.
            peer, ours = (
                np.square(v.transform(matrix), dtype=float).sum() for v in rivals.values()
            )
            times = [best["peer"], best["ours"], best["ours"] / best["peer"]]
            yield [f"{matrix.shape[1]:,} ({title})", threads, *times, f"{ours / peer:.4f}"]


def search() -> Rows:
    """The posts' index, with nine more documents scattered around each."""
    index, rng = mottle.index(data() / NEWSGROUPS).model, np.random.default_rng(0)
    more = np.tile(index.vectors, (9, 1))
    more = normalize(more + 0.03 * rng.standard_normal(more.shape, np.float32))
    index = index.extended([f"copy {row}" for row in range(len(more))], [""] * len(more), more)
    peer = MatrixSimilarity([], num_features=more.shape[1], num_best=10, corpus_len=0)
    peer.index = index.vectors
    queries = [" ".join(text.split()[-40:-30]) for text in read_texts(data() / NEWSGROUPS)[::200]]
    points = index.vectors[::2000]  # gensim is spared the work of placing its queries
    for threads in THREADS:
        rivals = {
            "peer": lambda: [peer[point] for point in points],
            "ours": lambda: [index.search([query]) for query in queries],
        }
        with threadpool_limits(threads):
            best = best_seconds(rivals)
        each = [1000 * best["peer"] / len(points), 1000 * best["ours"] / len(queries)]
        yield [threads, *each, each[1] / each[0]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["Collection", "scikit-learn, rank 100", "scikit-learn, rank 200", "Mottle"]
        print_table("Mean average precision", header, retrieval(Path(folder)))
    header = ["Terms", "Threads", "TruncatedSVD, s", "Mottle, s", "Ratio", "Ratio of Σσ²"]
    print_table("LSA of the newsgroups' tf-idf at rank 200", header, lsa())
    header = ["Threads", "gensim, ms", "Mottle, ms", "Ratio"]
    print_table("One search among 200,000 documents", header, search())
