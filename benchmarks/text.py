"""Text beside scikit-learn, tomotopy and gensim: `python -m benchmarks.text [PART...]`."""

import json
import re
import subprocess
import sys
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
from benchmarks.harness import MOTTLE, best_seconds, data, print_table, process_cost, score
from benchmarks.text_peers import read

THREADS = (1, 2)
Rows = Iterator[list[object]]


def newsgroups() -> Path:
    return data() / "text/newsgroups.jsonl.gz"


def texts() -> list[str]:
    return [record["text"] for record in read(newsgroups())]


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


def lsa(scratch: Path) -> Rows:
    for title, least in {"all words": 1, "words in 5 documents": 5}.items():
        words = TfidfVectorizer(stop_words="english", min_df=least, dtype=np.float32)
        matrix = words.fit_transform(texts())
        for threads in THREADS:
            rivals = {
                "peer": TruncatedSVD(200, random_state=0),
                "ours": mottle.LSA(200, n_jobs=threads),
            }
            with threadpool_limits(threads):
                best = best_seconds({k: partial(v.fit, matrix) for k, v in rivals.items()}, 2)
            # Measured on the matrix, and not taken from what either says of itself.
            peer, ours = (
                np.square(v.transform(matrix), dtype=float).sum() for v in rivals.values()
            )
            times = [best["peer"], best["ours"], best["ours"] / best["peer"]]
            yield [f"{matrix.shape[1]:,} ({title})", threads, *times, f"{ours / peer:.4f}"]


def whole(task: str, scratch: Path) -> Rows:
    script = [sys.executable, "-m", "benchmarks.text_peers", task, newsgroups(), scratch]
    command = [*MOTTLE, task, newsgroups(), "--out", scratch / task, "--overwrite", "--quiet"]
    for threads in THREADS:
        peer, ours = (
            min(process_cost(each, threads) for _ in range(1 if task == "topics" else 3))
            for each in ([*script, threads], [*command, "--threads", threads])
        )
        sizes = round(peer.megabytes), round(ours.megabytes)
        yield [threads, peer.seconds, ours.seconds, ours.seconds / peer.seconds, *sizes]


def search(scratch: Path) -> Rows:
    """The posts' index, with nine more documents scattered around each."""
    index, rng = mottle.index(newsgroups()).model, np.random.default_rng(0)
    more = np.tile(index.vectors, (9, 1))
    more = normalize(more + 0.03 * rng.standard_normal(more.shape, np.float32))
    index = index.extended([f"copy {row}" for row in range(len(more))], [""] * len(more), more)
    peer = MatrixSimilarity([], num_features=more.shape[1], num_best=10, corpus_len=0)
    peer.index = index.vectors
    queries = [" ".join(text.split()[-40:-30]) for text in texts()[::200]]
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


def scale(scratch: Path) -> Rows:
    """Ten copies of the posts. Each spells long words its own way, so the vocabulary grows too."""
    pieces = [re.split(r"(?<=[a-z]{9})\b", text) for text in texts()]
    sources = {copies: scratch / f"{copies}.jsonl" for copies in (1, 10)}
    for copies, path in sources.items():
        with path.open("w") as lines:
            for letter in "bcfhjkpqvx"[:copies]:
                lines.writelines(json.dumps({"text": letter.join(each)}) + "\n" for each in pieces)
    for task in ("index", "topics"):
        command = [*MOTTLE, task, "--out", scratch / task, "--overwrite", "--quiet"]
        usual, large = (process_cost([*command, path]) for path in sources.values())
        sizes = round(usual.megabytes), round(large.megabytes)
        yield [task, usual.seconds, large.seconds, large.seconds / usual.seconds, *sizes]


_WHOLE = ["Threads", "Script, s", "Mottle, s", "Ratio", "Script, MB", "Mottle, MB"]
PARTS = {
    "retrieval": (
        "Mean average precision",
        ["Collection", "scikit-learn, rank 100", "scikit-learn, rank 200", "Mottle"],
        retrieval,
    ),
    "lsa": (
        "LSA of the newsgroups' tf-idf at rank 200",
        ["Terms", "Threads", "TruncatedSVD, s", "Mottle, s", "Ratio", "Ratio of Σσ²"],
        lsa,
    ),
    "topics": ("Text to 20 topics, whole process", _WHOLE, partial(whole, "topics")),
    "index": ("Text to index, whole process", _WHOLE, partial(whole, "index")),
    "search": (
        "One search among 200,000 documents",
        ["Threads", "gensim, ms", "Mottle, ms", "Ratio"],
        search,
    ),
    "scale": (
        "From 20,000 to 200,000 documents",
        ["Command", "20,000, s", "200,000, s", "Growth", "20,000, MB", "200,000, MB"],
        scale,
    ),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        title, header, rows = PARTS[part]
        with tempfile.TemporaryDirectory() as scratch:
            print_table(title, header, rows(Path(scratch)))
