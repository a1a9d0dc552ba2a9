"""scikit-learn and tomotopy on texts.

python -m benchmarks.peers.text_scripts TASK INPUT OUT THREADS

Each script reads JSON Lines, fits, and saves the model and every document's place in it. Neither
stems words, measures its fit or writes a report.
"""

import gzip
import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

NEWSGROUPS = "text/newsgroups.jsonl.gz"
COUNTING = {"stop_words": "english", "max_features": 50_000}


def read(path: Path) -> list[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_texts(path: Path) -> list[str]:
    return [record["text"] for record in read(path)]


def tomotopy_model(counts: Any, topics: int) -> Any:
    """With Mottle's priors, held fixed. Words are the numbers of the columns."""
    import tomotopy

    model = tomotopy.LDAModel(k=topics, alpha=0.1, eta=0.01, seed=1)
    model.optim_interval = 0
    names = np.array([str(column) for column in range(counts.shape[1])], object)
    for start, stop in pairwise(counts.indptr):
        if stop > start:
            uses = counts.data[start:stop].astype(int)
            model.add_doc(names[np.repeat(counts.indices[start:stop], uses)].tolist())
    return model


def topics(texts: list[str], out: Path, threads: int) -> None:
    from sklearn.feature_extraction.text import CountVectorizer

    model = tomotopy_model(CountVectorizer(**COUNTING).fit_transform(texts), 20)
    model.train(200, workers=threads)
    model.save(str(out / "model.bin"), full=False)
    np.save(out / "mixes.npy", [document.get_topic_dist() for document in model.docs])


def index(texts: list[str], out: Path, threads: int) -> None:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    svd = TruncatedSVD(200, random_state=0)
    vectors = svd.fit_transform(TfidfVectorizer(dtype=np.float32, **COUNTING).fit_transform(texts))
    np.savez(out / "index.npz", vectors=vectors, components=svd.components_)


if __name__ == "__main__":
    task, source, out, threads = sys.argv[1:]
    {"topics": topics, "index": index}[task](read_texts(Path(source)), Path(out), int(threads))
